"""What the library raises and warns of."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, the place and the way out."""


class Notice(UserWarning):
    """The result is right, and there is something about it that the caller should know."""
