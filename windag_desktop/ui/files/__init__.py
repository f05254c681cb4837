"""The window's plan as a file: opening, saving, recovering and exporting."""
