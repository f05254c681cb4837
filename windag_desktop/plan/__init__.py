"""Plans as values: tasks, teams, validation, waves, conflicts and file formats."""
