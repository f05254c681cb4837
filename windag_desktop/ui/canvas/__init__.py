"""The canvas, on which a plan is drawn, edited and watched."""
