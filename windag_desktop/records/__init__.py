"""Validated records, and the settings files and databases that hold them."""
