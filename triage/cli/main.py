"""The command group, and the one place where errors become messages and exit statuses."""

import contextlib
import errno
import importlib
import io
import itertools
import os
import sys

import click

from triage import __version__
from triage.cli.overview import COMMANDS, HELP
from triage.cli.signals import interrupt_on_signals
from triage.errors import INTERRUPTED, TriageError


class _Commands(click.Group):
    """Imports `triage.cli.NAME` only when the command NAME is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"triage.cli.{cmd_name}").command
        return command

    def get_help(self, ctx: click.Context) -> str:
        return HELP

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Known before the command's own options are, so that a mistake in those is JSON too.
        ctx.meta["json"] = "--json" in itertools.takewhile(lambda word: word != "--", args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            _fail(ctx, TriageError("interrupted"), INTERRUPTED)
        except TriageError as error:
            _fail(ctx, error, error.status)
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            hint = "free some disk space" if error.errno == errno.ENOSPC else "correct that"
            cause = f"{where}{error.strerror or error}"
            _fail(ctx, TriageError(cause, f"{hint}, and run the command again"), 2)
        except MemoryError:
            hint = "use smaller inputs, or give triage more memory"
            _fail(ctx, TriageError("there is not enough memory for this", hint), 2)
        except click.ClickException as error:
            _show_as_json(ctx, TriageError(error.format_message()))
            raise
        except (click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            if os.environ.get("TRIAGE_DEBUG"):
                raise
            cause = f"triage itself failed: {type(error).__name__}: {error}"
            _fail(ctx, TriageError(cause, "report this, with the output under TRIAGE_DEBUG=1"), 2)


def _fail(ctx: click.Context, error: TriageError, status: int) -> None:
    from triage.cli import terminal

    terminal.show_error(str(error), error.hint)
    _show_as_json(ctx, error)
    ctx.exit(status)


def _show_as_json(ctx: click.Context, error: TriageError) -> None:
    from triage.cli import terminal

    failure = getattr(error, "failure", None)
    if ctx.meta["json"]:
        with contextlib.suppress(TriageError):  # it has been said on standard error
            terminal.show_json({"failure": failure and failure.to_json(), "error": str(error)})


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="triage", message="%(prog)s %(version)s")
def cli() -> None:
    pass


def run() -> None:
    # Under PYTHONUNBUFFERED, Python drops the rest of a write that a signal cuts short.
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        text = sys.stdout
        raw = io.FileIO(text.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), text.encoding, text.errors)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character that we show
        sys.stdout.reconfigure(errors="backslashreplace")
    with interrupt_on_signals():
        cli(prog_name="triage")
