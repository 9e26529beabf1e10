"""Inspects this machine's target interpreter and its torch installation."""
