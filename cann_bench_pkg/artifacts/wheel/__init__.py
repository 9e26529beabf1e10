"""Wheels that contain a vendor tree and activate it on import."""
