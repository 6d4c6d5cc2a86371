"""Tells the user what was made of their input, where that is not what they typed."""

import logging

from triage.system.inert import one_line


def note(text: str) -> None:
    """Goes to standard error, unless a program that uses triage has set up logging."""
    logging.getLogger("triage").warning("%10s %s", "note", one_line(text, 1000))
