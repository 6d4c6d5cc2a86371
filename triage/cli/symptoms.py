"""Gives a command the options of every symptom in the table."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import Command, Decorator, build_option, typed_options
from triage.commands.symptom_table import entry_asked_for, options_of, replay_options
from triage.commands.symptom_table.request import Option, SymptomOptions

if TYPE_CHECKING:
    from triage.symptoms.symptom import Symptom

_GOOD_FLAGS = click.option(
    "--good-flags",
    metavar="FLAGS",
    help="Flags under which the input works. Unless they name a target, they add to yours.",
)
_GOOD_COMPILER = build_option("--good-compiler", "A build or a release on which the input works.")


def declared(option: Option) -> Decorator:
    return click.option(option.flag, option.name, **option.settings)


def options_for(command_name: str) -> Decorator:
    """Adds the options to a command, which gets them all in one argument, `symptom_options`."""
    return option_group(command_name, options_of(command_name))


def option_group(command_name: str, options: Sequence[Option]) -> Decorator:
    """Adds just these options and those for a good side, also as `symptom_options`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_group(good_flags: str | None, good_compiler: str | None, **given: Any) -> None:
            values = {option: given.pop(option.name) for option in options}
            group = SymptomOptions(command_name, values, good_flags, good_compiler)
            command(symptom_options=group, **given)

        decorated: Command = with_group
        for declare in reversed([*map(declared, options), _GOOD_FLAGS, _GOOD_COMPILER]):
            decorated = declare(decorated)
        return decorated

    return decorate


def for_replay(command: Command) -> Command:
    """Adds the options that replace a bundle's settings. Those given arrive as `settings`."""

    @functools.wraps(command)
    def with_settings(**given: Any) -> None:
        values = {option.flag: given.pop(option.name) for option in replay_options()}
        settings = {flag: value for flag, value in values.items() if value is not None}
        command(settings=settings, **given)

    decorated: Command = with_settings
    for option in reversed(replay_options()):
        decorated = declared(option)(decorated)
    return decorated


def parameter_names(command_name: str) -> list[str]:
    """The names under which click knows the options that `options_for` adds."""
    return [*(option.name for option in options_of(command_name)), "good_flags", "good_compiler"]


def typed_symptom_options(command_name: str) -> list[str]:
    """Those of these options that the user typed, one word each."""
    own = parameter_names(command_name)
    return typed_options([name for name in click.get_current_context().params if name not in own])


def symptom_asked_for(given: SymptomOptions, source: str | None) -> "Symptom":
    """The symptom that the options ask for, with any data that is stored beside the input."""
    entry = entry_asked_for(given)
    symptom: Symptom = entry.from_options(given)
    return entry.for_input(symptom, Path(source)) if source else symptom
