"""Takes a small model through a task one plain question at a time. Code does the rest."""
