"""Plan and team files: our own, other tools', and exports."""
