"""The main window: its parts, its commands, and what they do."""
