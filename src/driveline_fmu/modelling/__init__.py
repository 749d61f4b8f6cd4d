"""The language in which a component is written."""
