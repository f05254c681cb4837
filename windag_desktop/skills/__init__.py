"""Skills: loading them, and matching skills and agents to tasks."""
