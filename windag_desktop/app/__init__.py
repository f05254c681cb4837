"""The application without a front: what the window, the command line and Python can all do."""
