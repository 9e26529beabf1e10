"""Repeats the build that wrote `dist/`, so that `smoke` tests the current sources."""
