"""Calls to language models: hosted, served locally, or embedded."""
