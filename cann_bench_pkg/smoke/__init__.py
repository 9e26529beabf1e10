"""Builds, runs and verifies examples: cases, runner, reports."""
