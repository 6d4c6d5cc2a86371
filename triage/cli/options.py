"""Arguments and options that several commands share."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from triage.compiler.case import Case
    from triage.compiler.flags import Flags
    from triage.system.process import Limits

F = TypeVar("F", bound=Callable[..., Any])


class CompilerCommand(click.Command):
    """A command whose words after `--` arrive as the `flags` parameter."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except click.NoSuchOption as error:
            if error.option_name.lstrip("-").startswith(("iree-", "mlir-", "compile-")):
                raise click.UsageError(
                    f"{error.option_name} is a compiler flag. Put those last, after `--`.", ctx
                ) from error
            raise
        ctx.params["flags"] = tuple(args[cut + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMPILER FLAGS]"]


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)i?b?", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 2G.")
    return int(float(found[1]) * (1 << 10 * " kmgt".index(found[2] or " ")))


def _pattern(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else re.compile(text).pattern
    except re.error as error:
        raise click.BadParameter(f"not a regular expression: {error}.") from error


SECONDS = click.FloatRange(min=0, min_open=True)

source = click.argument("source", metavar="INPUT", required=False, type=click.Path(readable=False))
command = click.option(
    "--command",
    "pasted",
    metavar="TEXT",
    help="A pasted command, or a log that holds one, in place of INPUT. @FILE reads it.",
)
compiler = click.option(
    "--compiler", type=click.Path(), help="An iree-compile, or the folder of a build."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Compiles at once [the cores]."
)
timeout = click.option(
    "--timeout", type=SECONDS, metavar="SECONDS", help="Past this, one compile is a hang [600]."
)
memory_limit = click.option(
    "--memory-limit",
    metavar="SIZE",
    callback=_size,
    help="Past this (2G), one compile is out-of-memory.",
)
match = click.option(
    "--match",
    metavar="REGEX",
    callback=_pattern,
    help="The output must match this, in place of the automatic signature.",
)


def _remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
    ctx.meta[str(param.name)] = value


target = click.option(
    "--target",
    metavar="NAME",
    expose_value=False,
    callback=_remember,
    help="Stands for the flags of a target: cpu, gfx942, sm_80, vulkan, metal, vmvx…",
)


def opset(function: F) -> F:
    """The options that `chosen_opset` reads."""
    version = click.option(
        "--opset-version",
        type=click.IntRange(min=1),
        metavar="N",
        expose_value=False,
        callback=_remember,
        help="Raise an ONNX model to this opset [only if that removes a failure].",
    )
    keep = click.option(
        "--no-raise-opset",
        is_flag=True,
        expose_value=False,
        callback=_remember,
        help="Import an ONNX model in its own opset.",
    )
    return version(keep(function))


def chosen_opset() -> int | None:
    """The `opset` for `load_case`."""
    from triage.formats.inputs.onnx import OWN_OPSET

    given = click.get_current_context().meta
    if given["no_raise_opset"] and given["opset_version"]:
        raise click.UsageError("Give --opset-version or --no-raise-opset, not both.")
    return OWN_OPSET if given["no_raise_opset"] else given["opset_version"]


def load(
    source: str | None,
    flags: tuple[str, ...],
    pasted: str | None,
    compiler: str | None,
    limits: "Limits",
) -> "Case":
    """The case of a command with `target` and `opset`. Shows its compiler and any new flags."""
    from triage.cli import terminal
    from triage.formats.inputs import load_case
    from triage.system.inert import one_line

    case = load_case(
        source,
        flags,
        command=pasted,
        compiler=compiler,
        target=click.get_current_context().meta["target"],
        opset=chosen_opset(),
        limits=limits,
    )
    terminal.show_toolchain(case.toolchain)
    if case.flags != flags:
        terminal.progress("flags", one_line(shlex.join(case.flags), 1000) or "none")
    return case


def limits(seconds: float | None, memory: int | None) -> "Limits":
    from triage.system.process import Limits

    return Limits(seconds or Limits.seconds, memory)


def typed_flags(text: str | None, option: str) -> "Flags | None":
    """The flags in one option's value, with each `@file` read."""
    from triage.compiler.flags import Flags
    from triage.errors import TriageError
    from triage.formats.inputs.flag_files import expand_flag_files

    if text is None:
        return None
    try:
        return Flags.parse(expand_flag_files(shlex.split(text), Path.cwd()))
    except ValueError as error:
        raise TriageError(f"cannot read {option}: {error}", "close the quotes") from error
