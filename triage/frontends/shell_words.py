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
    | (?P<redirect> (?:(?<!\S)[\d*]|&)? (?: >&[\d-] | >>? | < ) )
    | (?P<end> [\n|;&] )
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
    """The words of one program. `stdin` is the file after `<`; `end` is where they stop."""

    words: tuple[str, ...]
    stdin: str | None
    end: int


def split_step(text: str, start: int = 0) -> Step:
    """Read from `start` to the first `|`, `;`, `&` or newline that nothing continues."""
    parts: list[list[str] | str] = []  # the pieces of each word, and the redirections between
    in_word, end = False, len(text)
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup or ""
        if kind == "end":
            end = token.start()
            break
        if kind in ("gap", "redirect"):
            in_word = False
            if kind == "redirect" and ">&" not in token[0]:
                parts.append(token[0][-1])
        elif kind != "splice":
            if not in_word:
                word: list[str] = []
                parts.append(word)
                in_word = True
            word.append(
                _ESCAPE_IN_QUOTES.sub(r"\1", token[kind]) if kind == "double" else token[kind]
            )

    words, stdin = [], None
    for before, part in zip([[], *parts], parts, strict=False):
        if isinstance(part, list) and before == "<":
            stdin = "".join(part)
        elif isinstance(part, list) and before != ">":
            words.append("".join(part))
    return Step(tuple(words), stdin, end)
