"""What agents can do: files, commands, the web, memory, MCP and external agents; grants."""
