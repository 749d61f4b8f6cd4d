"""Users' files: reading text, TOML, tables and logs, and writing results."""
