"""Readers and writers of general file formats."""
