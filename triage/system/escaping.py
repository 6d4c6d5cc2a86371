"""Escapes users' text, so that a terminal or Markdown shows it and does not interpret it."""

import re

import click

# Control characters, the marks that reverse the direction of text, and lone surrogates.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Drop colour codes and spell out other control characters. Newlines and tabs stay."""
    text = click.unstyle(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int = 300) -> str:
    """Make text printable, join its lines, and cut it to `width` characters."""
    text = " ".join(printable(text).split())
    return text if len(text) <= width else text[: width - 1] + "…"


def code_span(text: str, width: int = 300) -> str:
    """Format text as inline Markdown code, in which nothing is markup."""
    text = one_line(text, width)
    ticks = _ticks_around(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def code_block(text: str, language: str = "") -> str:
    """Format text as a Markdown code block that the text cannot close."""
    text = printable(text).strip("\n")
    ticks = _ticks_around(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _ticks_around(text: str, least: int) -> str:
    """Return at least `least` backticks, and more than any run of them in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
