"""CANN's vendor tree: its layout and file formats, as pure functions."""
