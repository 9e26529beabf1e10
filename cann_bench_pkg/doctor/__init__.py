"""Diagnoses why this machine cannot build, or cannot find an operator."""
