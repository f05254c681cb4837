"""Other processes: the user's programs, and WinDAG's own children."""
