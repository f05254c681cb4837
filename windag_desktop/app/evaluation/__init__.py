"""Scores a plan on a person's own cases, beside one agent or another plan."""
