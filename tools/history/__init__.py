"""Makes the built-in history. `make history` runs it, and docs/releases.md explains it."""
