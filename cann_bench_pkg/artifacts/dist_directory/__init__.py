"""Replaces the contents of dist/ atomically."""
