"""Splits a shell line into words. Nothing is expanded and nothing is run.

`shlex` cannot do this: it takes Windows paths for escapes, gives up at a stray quote, and does
not tell `|` from `'|'`.
"""

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
      (?P<gap>
          [^\S\n]+
        | (?<!\S) [`^] [^\S\n]* \n          # PowerShell and cmd continue a line like this
        | (?<!\S) \\ (?=\s|\Z) [^\S\n]* \n?  # also where the paste lost the newline
        | \\ [^\S\n]* \n (?=--)
        | \\ [^\S\n]+ \n
        | \n (?=[^\S\n]* --?[a-z][\w-]* (?:[=\s]|\Z))  # the paste lost the backslash
        | (?<!\S) \# [^\n]*
      )
    | (?P<splice> \\ \n )
    | (?P<end> \n )
    | (?P<redirect> (?:(?<!\S)[\d*]|&)? (?: >&[\d-] | >>? | < ) )
    | (?P<operator> \|\| | && | \|&? | [;&] )
    | ' (?P<single> [^']* ) '
    | " (?P<double> [^"\\]* (?:\\.[^"\\]*)* ) "
    | (?:(?<!\S)|(?<==)) [\u2018\u201c] (?P<curly> [^\u2018\u2019\u201c\u201d\n]* ) [\u2019\u201d]
    | \\ (?P<escaped> [^\w.\n] )
    | (?P<plain> \$\( [^()\n]* \) | [^\s'"\\|&;<>$\u2018\u201c]+ | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')


@dataclass(frozen=True)
class Step:
    """One program of a line. `stdin` is the file after `<`; `piped` says that `|` came before."""

    words: tuple[str, ...]
    stdin: str | None = None
    piped: bool = False


def split_line(text: str, start: int = 0) -> tuple[list[Step], int]:
    """The steps of the line at `start`, with its continuations, and where it ends.

    There is at least one step, though it may have no words.
    """
    steps: list[Step] = []
    words: list[str] = []
    pieces: list[str] = []
    stdin: str | None = None
    redirect, piped, end = "", False, len(text)

    def finish_word() -> None:
        nonlocal stdin, redirect
        if not pieces:
            return
        if redirect == "<":
            stdin = "".join(pieces)
        elif not redirect:
            words.append("".join(pieces))
        redirect = ""
        pieces.clear()

    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup or ""
        if kind == "end":
            end = token.end()
            break
        if kind == "double":
            pieces.append(_ESCAPE_IN_QUOTES.sub(r"\1", token[kind]))
        elif kind in ("single", "curly", "escaped", "plain"):
            pieces.append(token[kind])
        elif kind != "splice":
            finish_word()
        if kind == "redirect":
            redirect = "" if ">&" in token[0] else token[0][-1]
        elif kind == "operator":
            steps.append(Step(tuple(words), stdin, piped))
            words.clear()
            stdin, redirect, piped = None, "", token[0] in ("|", "|&")
    finish_word()
    steps.append(Step(tuple(words), stdin, piped))
    return steps, end
