"""Every run, stored as its events in SQLite."""
