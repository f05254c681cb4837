"""The user's files: transactions, snapshots, merges and undo."""
