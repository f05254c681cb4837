"""Runs asyncio and slow work beside Qt without stalling the window."""
