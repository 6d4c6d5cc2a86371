"""Options that several commands share, and how to repeat them in the next command."""

import functools
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from triage.errors import TriageError
from triage.system.escaping import one_line

if TYPE_CHECKING:
    from triage.compiler.case import Case
    from triage.system.process import Limits

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


class CompilerCommand(click.Command):
    """A command whose words after `--` arrive as `flags`. It remembers its options as typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["args"], ctx.meta["own_args"] = tuple(args), tuple(args[:cut])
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

    def invoke(self, ctx: click.Context) -> Any:
        """Say so if the compiler rejected a flag that is one of this command's own options."""
        try:
            return super().invoke(ctx)
        except TriageError as error:
            own = {name for option in self.params for name in option.opts if name[:2] == "--"}
            for flag in ctx.params["flags"]:
                name = flag.partition("=")[0]
                if name in own and f"Unknown command line argument '{flag}'" in str(error):
                    error.hint = f"{name} is an option of triage, so put it before `--`"
            raise

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMPILER FLAGS]"]


_BYTES_PER_UNIT = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)i?b?", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 2G.")
    return int(float(found[1]) * _BYTES_PER_UNIT[found[2]])


SECONDS = click.FloatRange(min=0, min_open=True)


def path_of_build(given: str) -> str:
    """The path of the build that the user named. A release, such as 3.10.0, is installed first."""
    from triage.compiler.releases.versions import Version

    release = Version.parse(given)
    if release is None or Path(given).exists():
        return given
    from triage.cli.display import showing_progress
    from triage.compiler.releases.cache import WheelCache

    with showing_progress():
        return str(WheelCache().toolchain(release, with_runtime=True).compile)


def _build(ctx: click.Context, param: click.Parameter, given: str | None) -> str | None:
    try:
        return given if not given or ctx.resilient_parsing else path_of_build(given)
    except TriageError as error:
        raise click.BadParameter(f"{error}; {error.hint}") from error


def build_option(flag: str, meaning: str) -> Decorator:
    """An option that names a build. The command gets its path."""
    return click.option(flag, type=click.Path(), callback=_build, help=meaning)


compiler = build_option(
    "--compiler", "The iree-compile to test, the folder of a build, or a release such as 3.10.0."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
include_data = click.option(
    "--include-data",
    is_flag=True,
    help="Put needed weights and inputs in the bundle, not in DIR-private.",
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many compiles run at once [one for each core].",
)
timeout = click.option(
    "--timeout",
    type=SECONDS,
    metavar="SECONDS",
    help="A compile that takes longer than this counts as a hang [600].",
)
memory_limit = click.option(
    "--memory-limit",
    metavar="SIZE",
    callback=_size,
    help="A compile that uses more than this, such as 2G, counts as out of memory.",
)
opset_version = click.option(
    "--opset-version",
    type=click.IntRange(min=1),
    metavar="N",
    help="Convert an ONNX model to this opset [convert only if that removes a failure].",
)
llvm_bin = click.option(
    "--llvm-bin",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds llc and llvm-reduce [the build's own, or those on PATH].",
)
iree_source = click.option(
    "--iree-source",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A clone of IREE, in which to find the commits between the faulty and the good release.",
)
no_raise_opset = click.option(
    "--no-raise-opset", is_flag=True, help="Import an ONNX model in its own opset."
)


def gathered(name: str, group: type[Any], *declared: Decorator) -> Decorator:
    """Adds the `declared` options to a command, which gets them as one `group` called `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_group(**given: Any) -> None:
            own = {each.name: given.pop(each.name) for each in fields(group) if each.name in given}
            command(**{name: group(**own)}, **given)

        decorated: Command = with_group
        for option in reversed(declared):
            decorated = option(decorated)
        return decorated

    return decorate


@dataclass(frozen=True)
class CaseOptions:
    """What says which input is compiled, and how, as it was typed."""

    source: str | None
    flags: tuple[str, ...]
    pasted: str | None
    target: str | None
    compiler: str | None
    opset_version: int | None
    no_raise_opset: bool
    timeout: float | None
    memory_limit: int | None

    @property
    def limits(self) -> "Limits":
        return limits(self.timeout, self.memory_limit)

    def load(self) -> "Case":
        """Load the input, and show which compiler it gets and any flags that were not typed."""
        from triage.cli import terminal
        from triage.frontends import load_case

        case = load_case(
            self.source,
            self.flags,
            command=self.pasted,
            compiler=self.compiler,
            target=self.target,
            opset=chosen_opset(self.opset_version, self.no_raise_opset),
            limits=self.limits,
        )
        terminal.show_toolchain(case.toolchain)
        if case.flags != self.flags:
            terminal.progress("flags", one_line(shlex.join(case.flags), 1000) or "none")
        return case


case = gathered(
    "given",
    CaseOptions,
    click.argument("source", metavar="INPUT", required=False, type=click.Path(readable=False)),
    click.option(
        "--command",
        "pasted",
        metavar="TEXT",
        help="A pasted command, or a log that holds one, in place of INPUT. @FILE reads it.",
    ),
    click.option(
        "--target",
        metavar="NAME",
        help="Use the flags of this target: cpu, gfx942, sm_80, vulkan, metal, vmvx…",
    ),
    compiler,
    opset_version,
    no_raise_opset,
    timeout,
    memory_limit,
)


def chosen_opset(version: int | None, keeps_own: bool) -> int | None:
    """The `opset` for `load_case`."""
    from triage.frontends.model_format import OWN_OPSET

    if keeps_own and version:
        raise click.UsageError("Give --opset-version or --no-raise-opset, not both.")
    return OWN_OPSET if keeps_own else version


def limits(seconds: float | None, memory: int | None) -> "Limits":
    from triage.system.process import Limits

    return Limits(seconds or Limits.seconds, memory)


def first_typed(names: Collection[str]) -> str | None:
    """The flag of the first of these parameters that the user typed, if any."""
    ctx = click.get_current_context()
    for option in ctx.command.params:
        is_typed = ctx.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_typed and option.name in names:
            return option.opts[0]
    return None


def typed_options(leave_out: Collection[str]) -> list[str]:
    """The options that the user typed, one word each, except the parameters in `leave_out`."""
    ctx, words = click.get_current_context(), []
    typed = ctx.command.make_parser(ctx).parse_args(list(ctx.meta["own_args"]))[0]
    for option in ctx.command.params:
        if isinstance(option, click.Option) and option.name in typed.keys() - leave_out:
            values = typed[option.name] if option.multiple else [typed[option.name]]
            words += [option.opts[-1] + ("" if option.is_flag else f"={v}") for v in values]
    return words


def typed_again(name: str, leave_out: Collection[str] = (), *added: str) -> str:
    """The command `name` with the input, options and flags of this one, and the `added` options."""
    given = click.get_current_context().params
    flags = ["--", *given["flags"]] if given["flags"] else []
    return shown_command(
        name, [*filter(None, [given["source"]]), *typed_options(leave_out), *added, *flags]
    )


def shown_command(name: str, words: Iterable[str]) -> str:
    short = ("…" if "\n" in word and len(word) > 1000 else word for word in words)  # a whole log
    return shlex.join(["triage", name, *short])
