"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file, frame or setting cannot be used. The message is one line that names the cause."""
