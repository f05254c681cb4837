"""The coordinator's jobs: planning, re-planning, choosing and the final answer."""
