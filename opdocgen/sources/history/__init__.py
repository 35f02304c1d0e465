"""The built-in history of published releases."""
