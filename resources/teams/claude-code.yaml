agents:
  - name: Claude Code
    backend: {kind: acp, command: claude-agent-acp}
