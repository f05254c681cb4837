"""Recognises keys, and keeps them out of prompts, programs, logs and stored runs."""
