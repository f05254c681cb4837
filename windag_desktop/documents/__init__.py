"""Reads and writes people's files: text, tables, PDF and Word."""
