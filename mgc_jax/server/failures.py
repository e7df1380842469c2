"""Reports an unexpected exception to the operator, without anything that a user sent."""

import sys
import traceback


def print_failure(error: BaseException) -> None:
    """Prints the stack and the exception's type. Its message can quote a text or a file name."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    print(f"Unexpected {type(error).__name__} at:\n{stack}", end="", file=sys.stderr)
