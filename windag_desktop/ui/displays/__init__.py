"""Lists and texts of any length, for panels and dialogs."""
