"""The exception type that is shown to users."""


class UserError(Exception):
    """Invalid input, configuration or environment. The message names the cause and the fix."""
