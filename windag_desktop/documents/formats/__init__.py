"""The parsers and writers. They run only in a confined process, and import libraries there."""
