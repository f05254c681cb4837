"""Reads people's files as they would see them, and writes them in their real formats."""
