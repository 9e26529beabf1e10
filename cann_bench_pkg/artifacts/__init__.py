"""Writes the installer, the wheel, the sdist and dist/ from a file tree."""
