"""What follows from a catalog: selections, search, notes, lint findings, changes, and which models load."""
