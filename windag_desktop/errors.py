"""The errors that are meant for a person to read. Any other exception is a bug."""


class WindagError(Exception):
    """Something went wrong. The message says what, where, and what to do about it."""


class Refusal(WindagError):
    """The input or the set-up is unusable, and nothing has run."""


class ServiceError(WindagError):
    """A model's service failed, after every retry that could help. The task is not at fault."""


class DocumentError(WindagError):
    """A file cannot be read or written as the kind of document that it is."""
