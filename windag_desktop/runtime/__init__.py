"""Drives the state machine with asyncio: for the window, the command line and Python."""
