"""What every other part needs: errors, limits, the cache, and the reading of JSON, YAML and TOML."""
