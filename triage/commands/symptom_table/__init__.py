"""The one table of symptoms, through which every command learns what it may look for.

To add a symptom, write a `Symptom` and its `SymptomEntry`, and list the entry here.
"""

from typing import TYPE_CHECKING, Any

from triage.commands.symptom_table import (
    compile_failure,
    dispatch_count,
    failed_run,
    failing_test,
    output_match,
    slow_compile,
    slow_run,
    user_script,
)
from triage.commands.symptom_table.entry import SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.commands.replay.staging import Choices, Staged
    from triage.symptoms.symptom import Symptom

# A bundle belongs to the first entry that recognises its report, so the most general comes last.
SYMPTOMS: list[SymptomEntry[Any]] = [
    failed_run.ENTRY,
    slow_compile.ENTRY,
    slow_run.ENTRY,
    dispatch_count.ENTRY,
    output_match.ENTRY,
    user_script.ENTRY,
    failing_test.ENTRY,
    compile_failure.ENTRY,
]


def options_of(command: str) -> list[Option]:
    """The options of all the symptoms that this command takes, each once."""
    options = (each for entry in _taken_by(command) for each in (*entry.asked_by, *entry.options))
    return list(dict.fromkeys(options))


def replay_options() -> list[Option]:
    return list(dict.fromkeys(each for entry in SYMPTOMS for each in entry.replay_options))


def cell_fields() -> list[str]:
    """The fields that the symptoms add to the JSON of a matrix's cells."""
    return [name for entry in SYMPTOMS for name in entry.cell_fields]


def entry_asked_for(given: SymptomOptions) -> SymptomEntry[Any]:
    """The entry whose `asked_by` options are exactly those that the user gave."""
    entries = _taken_by(given.command)
    selectors = list(dict.fromkeys(each for entry in entries for each in entry.selectors_in(given)))
    for entry in entries:
        if set(entry.asked_by) == set(selectors):
            _refuse_idle_options(given, entry, entries)
            return entry
    for entry in entries:
        if set(selectors) < set(entry.asked_by):
            raise _goes_only_with(selectors[0], entry)
    raise TriageError(
        f"{selectors[0].flag} and {selectors[-1].flag} both say what to look for",
        "give one of them",
    )


def entry_for(symptom: "Symptom") -> SymptomEntry[Any]:
    """The symptom's own entry. One that is not listed is treated like a failed compile."""
    listed = (entry for entry in SYMPTOMS if entry.name == symptom.name)
    return next(listed, compile_failure.ENTRY)


def symptom_of_bundle(staged: "Staged", choices: "Choices") -> "Symptom":
    """The symptom that the bundle was reduced for, aimed at the bundle's failure."""
    bundle = staged.bundle
    stored = bundle.report.symptom
    if stored and stored.name not in (entry.name for entry in SYMPTOMS):
        raise TriageError(
            f"{bundle.name} is about a symptom that this triage does not know: {stored.name}",
            "upgrade triage",
        )
    for entry in SYMPTOMS:
        if stored and entry.name != stored.name:
            continue
        symptom: Symptom | None = entry.from_bundle(staged, choices)
        if symptom is not None:
            taken = [option.flag for option in entry.replay_options]
            if idle := next((flag for flag in choices.settings if flag not in taken), None):
                raise TriageError(f"{idle} has no bearing on {bundle.name}", f"leave out {idle}")
            return symptom.aimed_at(bundle.failure)
    raise TriageError(
        f"{bundle.name} records no failure of the compiler: only a --test script can judge it",
        f"run that script on {staged.case.name} yourself",
    )


def lacks_good_side(given: SymptomOptions) -> bool:
    """Whether the symptom needs a good side that the user did not name. A command may imply one."""
    return entry_asked_for(given).needs_good_side and not given.names_good_side


def refuse_idle_good_side(given: SymptomOptions) -> None:
    """For commands in which good flags or a good compiler serve only as a symptom's reference."""
    if given.names_good_side and not entry_asked_for(given).compares_with_good_side:
        comparing = (entry for entry in _taken_by(given.command) if entry.compares_with_good_side)
        flags = dict.fromkeys(entry.asked_by[0].flag for entry in comparing)
        raise TriageError(
            "there is nothing to compare with the good flags or compiler",
            f"add {' or '.join(flags)}",
        )


def _taken_by(command: str) -> list[SymptomEntry[Any]]:
    return [entry for entry in SYMPTOMS if command in entry.commands]


def _refuse_idle_options(
    given: SymptomOptions, chosen: SymptomEntry[Any], entries: list[SymptomEntry[Any]]
) -> None:
    for entry in entries:
        for option in entry.options:
            if given.has(option) and option not in chosen.options:
                raise _goes_only_with(option, entry)


def _goes_only_with(option: Option, entry: SymptomEntry[Any]) -> TriageError:
    needed = " ".join(each.flag for each in entry.asked_by if each is not option)
    return TriageError(f"{option.flag} goes only with {needed}", f"add {needed}")
