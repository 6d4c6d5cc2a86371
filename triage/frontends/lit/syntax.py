"""Parses the part of a shell's grammar that `RUN` lines use. Nothing is expanded or run.

chain    = pipeline { ("&&" | "||" | ";") pipeline }
pipeline = stage { "|" stage }
stage    = ( "(" chain ")" | words ) with redirections among them
"""

import re
import shlex
from collections.abc import Callable

from triage.compiler.flags import Flags
from triage.compiler.lit.script import EXPECTS_CRASH, Chain, Command, Stage

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<comment> \#.* )
      | (?P<redirection> [12]?>& | &>>? | [12]?>>? | < )
      | (?P<operator> && | \|\| | [|;()] )
      | (?P<word> (?: [^\s'"\\|&;<>()] | \\. | '[^']*' | "(?:[^"\\]|\\.)*" )+ )
    )""",
    re.VERBOSE,
)
# The first two skip what a shell leaves as it is.
_EXPANSION = re.compile(r"""\\.|'[^']*'|"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<bare>\$[\w{]|`)""")
_QUOTED_EXPANSION = re.compile(r"(?<!\\)(?:\$[\w{(]|`)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")
# No test nests parentheses nearly so deep, and Python's stack is limited.
_MAX_DEPTH = 20


class NeedsShell(ValueError):
    """The line uses more of a shell than this grammar has."""


def parse_line(text: str, substitute: Callable[[str], str]) -> Chain:
    """Parse a line. `substitute` is applied to each word, once it has lost its quotes."""
    tokens = _tokens(text, substitute)[::-1]
    chain = _chain(tokens, 0) if tokens else Chain()
    if tokens:
        raise NeedsShell(f"`{tokens[-1][1]}` is out of place")
    return chain


def _tokens(text: str, substitute: Callable[[str], str]) -> list[tuple[str, str]]:
    tokens, at, text = [], 0, text.rstrip()
    while at < len(text):
        found = _TOKEN.match(text, at)
        if found is None:
            raise NeedsShell(f"`{text[at:].strip()[:40]}` cannot be read without a shell")
        at, kind = found.end(), found.lastgroup or ""
        if kind == "word":
            tokens.append((kind, substitute(_unquoted(found[kind]))))
        elif kind != "comment":
            tokens.append((kind, found[kind]))
    return tokens


def _unquoted(word: str) -> str:
    for found in _EXPANSION.finditer(word):
        if found["bare"] or _QUOTED_EXPANSION.search(found["quoted"] or ""):
            raise NeedsShell(f"only a shell can expand {word}")
    return "".join(shlex.split(word))


def _take(tokens: list[tuple[str, str]], *operators: str) -> str | None:
    """Remove and return the next token, if it is one of these operators. The next is the last."""
    if tokens and tokens[-1][0] == "operator" and tokens[-1][1] in operators:
        return tokens.pop()[1]
    return None


def _chain(tokens: list[tuple[str, str]], depth: int) -> Chain:
    links = []
    joint: str | None = ";"
    while joint:
        stages = [_stage(tokens, depth)]
        while _take(tokens, "|"):
            stages.append(_stage(tokens, depth))
        links.append((joint, tuple(stages)))
        joint = _take(tokens, "&&", "||", ";")
    return Chain(tuple(links))


def _stage(tokens: list[tuple[str, str]], depth: int) -> Stage:
    group = None
    if depth < _MAX_DEPTH and _take(tokens, "("):
        group = _chain(tokens, depth + 1)
        if not _take(tokens, ")"):
            raise NeedsShell("a `(` is not closed")
    words, redirections = [], []
    while tokens and tokens[-1][0] != "operator":
        kind, text = tokens.pop()
        if kind == "word":
            words.append(text)
            continue
        target_kind, target = tokens.pop() if tokens else ("", "")
        if target_kind != "word" or (text.endswith("&") and target not in ("1", "2")):
            raise NeedsShell(f"`{text}{target}` cannot be read without a shell")
        redirections.append((text, target))
    if group and words:
        raise NeedsShell(f"`{words[0]}` is out of place")
    return Stage(group or _command(words), tuple(redirections))


def _command(words: list[str]) -> Command:
    """Take `not`, `env` and variables off the front, which leaves the program."""
    env, negation = [], ""
    while words:
        word, *words = words
        if setting := _ASSIGNMENT.fullmatch(word):
            env.append((setting[1], setting[2]))
        elif word == "not" and not negation:
            negation = "not"
        elif word == "--crash" and negation:
            negation = EXPECTS_CRASH
        elif word != "env":
            return Command(word, Flags(words), env=tuple(env), negation=negation)
    raise NeedsShell("a command is missing")
