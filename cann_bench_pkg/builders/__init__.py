"""Plans the actions for each part of a package, and waits for their results."""
