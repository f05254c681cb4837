"""Starts, follows and steers runs for the window. Nothing here is a widget."""
