"""Defines the kinds of error and warning, and the exit status of each error."""

import warnings


class StilltrueError(Exception):
    """This is an expected failure. Its message says what was wrong, where, and what to do next."""

    exit_status = 4


class InputError(StilltrueError):
    """The request was refused, and nothing was written."""

    exit_status = 2


class OutsideError(StilltrueError):
    """Git, the disk or a database failed. Nothing that was acknowledged is lost."""


class StilltrueWarning(UserWarning):
    """This is something that the user should know, which did not stop the work."""


def warn(message: str) -> None:
    warnings.warn(message, StilltrueWarning, stacklevel=2)
