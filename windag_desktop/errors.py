"""The errors that are meant for a person to read. Any other exception is a bug."""


class WindagError(Exception):
    """Something went wrong. The message says what, where, and what to do about it."""


class Refusal(WindagError):
    """The input or the set-up is unusable, and nothing has run."""
