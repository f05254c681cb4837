agents:
  - name: Codex
    backend: {kind: acp, command: npx, args: [-y, "@agentclientprotocol/codex-acp"]}
