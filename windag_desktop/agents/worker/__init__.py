"""Does a task, by a model, a command or an external agent, and checks the result."""
