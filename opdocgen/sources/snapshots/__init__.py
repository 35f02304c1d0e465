"""The stored form of a catalog, which typed files and the walker's records share."""
