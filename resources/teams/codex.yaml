agents:
  - name: Codex
    backend: {kind: acp, command: codex-acp}
