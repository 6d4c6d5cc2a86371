"""Errors that end a command with a short message, and the exit status of each."""

INTERRUPTED = 130


class TriageError(Exception):
    """Bad usage or input. The message names the cause and `hint` the next step."""

    status = 2

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class BadUsage(TriageError):
    """An option is wrong for every input, so a command that has many need not go on."""


class Inconclusive(TriageError):
    """It could not be told whether the program's results are right."""

    status = 3


class NothingToDo(TriageError):
    """There is no failure to work on."""

    status = 1
