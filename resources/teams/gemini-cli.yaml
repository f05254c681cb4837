agents:
  - name: Gemini CLI
    backend: {kind: acp, command: gemini, args: [--acp]}
