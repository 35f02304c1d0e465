"""The only code that writes, checks, injects or removes. Planning reads; nothing changes until `commit`."""
