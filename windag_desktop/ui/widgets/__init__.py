"""The theme, and the small parts that all of the window is made of."""
