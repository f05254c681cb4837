"""Runs commands in private checkouts of the workspace."""
