"""Programs that maintain the project. They are no part of the package."""
