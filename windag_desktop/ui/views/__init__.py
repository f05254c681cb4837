"""What the middle of the window shows, apart from the canvas."""
