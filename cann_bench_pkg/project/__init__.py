"""Loads a project's configuration, and discovers its operators."""
