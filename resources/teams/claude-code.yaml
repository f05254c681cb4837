agents:
  - name: Claude Code
    backend: {kind: acp, command: npx, args: [-y, "@agentclientprotocol/claude-agent-acp"]}
