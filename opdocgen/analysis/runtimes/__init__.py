"""Does this run there? Pages, filters, listings, diffs and `compat` all ask here."""
