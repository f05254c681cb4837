"""What the middle of the window shows in place of the canvas."""
