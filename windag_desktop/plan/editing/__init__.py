"""Edits to a plan, each of which gives a new plan."""
