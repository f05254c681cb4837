"""The child process that holds litellm, whose import and streams would stall the window."""
