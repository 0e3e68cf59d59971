"""The one error that users are meant to see."""


class UserError(Exception):
    """Bad input or a refusal. The message names the cause and the remedy."""
