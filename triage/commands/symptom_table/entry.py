"""What the commands need to know about a symptom, beyond how it is observed and judged."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from triage.commands.symptom_table.request import Option, SymptomOptions

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.explain.subject import Subject
    from triage.commands.matrix.reports.section import Quote, Section
    from triage.commands.matrix.results import CellResult
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.reduce.routes.route import Plan, Start
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.blame import SourceOp
    from triage.compiler.trial import Trial
    from triage.symptoms.symptom import Symptom

S = TypeVar("S", bound="Symptom")


@dataclass(frozen=True)
class Findings:
    """What `check` and `matrix` say about one trial, in addition to its failure."""

    # Whether `reduce`, with the same options, would have something to work on.
    is_reducible: bool
    # Further fields of the JSON document, and the label and text of further lines on the terminal.
    fields: Mapping[str, Any] = field(default_factory=dict)
    lines: Sequence[tuple[str, str]] = ()
    # The user's ops at fault. `None` leaves them to be traced from the failure's location.
    source: "Sequence[SourceOp] | None" = None
    # The verdict and its reason, where there is more to say than that the input compiles.
    verdict: str | None = None
    reason: str = ""
    # False if nothing was found wrong, but little was checked. `remedy` says what would settle it.
    is_sound: bool = True
    remedy: str | None = None


class SymptomEntry(ABC, Generic[S]):
    """Connects one symptom to the commands. Only the first two methods must be written.

    Every command imports every entry to declare its options. So an entry imports what is slow to
    load, or optional like numpy, inside the method that needs it.
    """

    # The same as the symptom's own `name`.
    name: str
    # The options that together ask for this symptom, and those that then say more about it.
    asked_by: tuple[Option, ...] = ()
    options: tuple[Option, ...] = ()
    commands: tuple[str, ...] = ("check", "reduce", "bisect", "matrix")
    # The options with which `replay` may replace a stored setting. They reach `from_bundle` in
    # `Choices.settings`.
    replay_options: tuple[Option, ...] = ()
    # The fields of its `Findings` that every cell of a matrix has in JSON, if only as `null`.
    cell_fields: tuple[str, ...] = ()
    # Whether --good-flags and --good-compiler are its reference, and whether it must have one.
    compares_with_good_side = False
    needs_good_side = False
    # Whether `explain` can look for the pass that is at fault.
    has_guilty_pass = False

    @abstractmethod
    def from_options(self, given: SymptomOptions) -> S:
        """Build the symptom that the user asked for."""

    @abstractmethod
    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Symptom | None":
        """Build the symptom again for `replay`, or return `None` if the bundle is not about it."""

    def selectors_in(self, given: SymptomOptions) -> list[Option]:
        """Those of `asked_by` that the user gave."""
        return [option for option in self.asked_by if given.has(option)]

    def for_input(self, symptom: S, file: Path) -> S:
        """Complete the symptom with anything that is stored beside this input, like test data."""
        return symptom

    def findings(self, symptom: S, trial: "Trial") -> Findings:
        return Findings(is_reducible=trial.failure is not None)

    def sweep_section(
        self, symptom: S, results: "Sequence[CellResult]", quoted: "Quote"
    ) -> "Section | None":
        """A table for the reports of `matrix`, from the `Findings.fields` that each cell keeps."""
        return None

    def plans(self, symptom: S, start: "Start") -> "list[Plan]":
        """The symptom's own way to reduce. With none, `reduce` tries its general routes."""
        return []

    def bundle_part(self, symptom: S, reduced: "Reduced") -> "Part | None":
        """The files and text that a bundle needs to show this symptom."""
        return None

    def for_explaining(self, symptom: S, trial: "Trial", subject: "Subject") -> "Subject":
        """Adapt the subject, if the symptom cannot judge a dump of a later phase as it stands."""
        return subject
