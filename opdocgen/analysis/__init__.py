"""What follows from a catalog: selections, changes and lint findings."""
