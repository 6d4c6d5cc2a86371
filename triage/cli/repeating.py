"""Repeats the user's options in the next command, so that it works as printed."""

import shlex
from collections.abc import Collection, Iterable

import click

from triage.cli.options import CompilerCommand


class RepeatingCommand(CompilerCommand):
    """Remembers its options as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else list(args)
        rest = super().parse_args(ctx, args)
        ctx.meta["typed"] = self.make_parser(ctx).parse_args(own)[0]
        return rest


def typed_options(leave_out: Collection[str]) -> list[str]:
    """One word for each option that was given. `leave_out` has the names of parameters."""
    ctx, words = click.get_current_context(), []
    typed = ctx.meta["typed"]
    for option in ctx.command.params:
        if isinstance(option, click.Option) and option.name in typed.keys() - leave_out:
            values = typed[option.name] if option.multiple else [typed[option.name]]
            words += [option.opts[-1] + ("" if option.is_flag else f"={v}") for v in values]
    return words


def typed_again(name: str, leave_out: Collection[str] = ()) -> str:
    """Another command, for the same input, options and flags."""
    given = click.get_current_context().params
    flags = ["--", *given["flags"]] if given["flags"] else []
    return shown_command(
        name, [*filter(None, [given["source"]]), *typed_options(leave_out), *flags]
    )


def shown_command(name: str, words: Iterable[str]) -> str:
    short = ("…" if "\n" in word and len(word) > 1000 else word for word in words)  # a whole log
    return shlex.join(["triage", name, *short])
