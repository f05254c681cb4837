"""The command line. Each command imports what it needs, so that the small ones start fast."""
