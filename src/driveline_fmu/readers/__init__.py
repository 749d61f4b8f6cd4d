"""Text, TOML, tables and logs, as people save them."""
