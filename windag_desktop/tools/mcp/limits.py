"""The longest message that an MCP server may send, over any transport."""

MAX_MESSAGE = 32 * 2**20
TOO_LONG = f"It sent a message of over {MAX_MESSAGE // 2**20} MB."
