"""The state machine of a run: an event goes in, and what follows from it comes out."""
