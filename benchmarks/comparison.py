"""What the saved runs of `compare.py` add up to: a table, and the ratios that are the targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from judge import Size
from measure import markdown_table, met


@dataclass(frozen=True)
class Run:
    """One tool on one case. `size` is `None` where the judge accepted no result of it.

    `history` holds `(seconds, ops)` for each new smallest candidate. `smallest` is that of
    triage's `smallest.mlir`, where `size` is that of its `repro.mlir`.
    """

    size: Size | None
    history: list[tuple[float, int]]
    seconds: float
    trials: int
    cap: float
    machine: str
    note: str = ""
    smallest: Size | None = None
    confirmed_seconds: float | None = None

    def time_to(self, ops: int) -> float | None:
        return next((at for at, reached in self.history if reached <= ops), None)


@dataclass(frozen=True)
class Row:
    """One case. `plain_seconds` is a failing compile through pip's launcher.

    `native_seconds` is the same compile without the launcher.
    """

    name: str
    input: Size
    reference: Size | None
    plain_seconds: float | None
    runs: dict[str, Run]
    is_dispatch: bool = True
    native_seconds: float | None = None

    @property
    def ours(self) -> Run:
        return self.runs["triage"]

    @property
    def our_size(self) -> Size:
        """A run with no valid result has reduced nothing."""
        return self.ours.smallest or self.ours.size or self.input

    @property
    def peers(self) -> dict[str, Run]:
        return {tool: run for tool, run in self.runs.items() if tool != "triage"}


def to_markdown(rows: Sequence[Row], tools: Sequence[str]) -> str:
    runs = [run for row in rows for run in row.runs.values()]
    conditions = sorted({f"- {run.machine}; a cap of {run.cap:g} s" for run in runs})
    sizes = [
        [
            f"`{row.name}`",
            _size(row.input),
            *(_result(row.runs.get(tool)) for tool in tools),
            _size(row.reference),
        ]
        for row in rows
    ]
    with_ours = [row for row in rows if "triage" in row.runs]
    targets = [*_size_targets(with_ours), *_speed_targets(with_ours)]
    return "\n".join(
        [
            "# Reducers compared\n",
            "Ops in generic form / bytes as `iree-opt` prints them, and the time taken. A peer's",
            "result is the smallest candidate that its test script accepted. One run each, on:\n",
            *conditions,
            "",
            markdown_table(["Case", "Input", *tools, "Reference"], sizes),
            markdown_table(["Measure", "Result", "Target", ""], targets) if targets else "",
        ]
    )


def _size(size: Size | None) -> str:
    return f"{size.ops:,} / {size.bytes:,}" if size else "-"


def _result(run: Run | None) -> str:
    if run is None:
        return "not run"
    if run.size is None:
        return run.note
    sizes = " or ".join(_size(size) for size in (run.size, run.smallest) if size)
    return f"{sizes}, {run.seconds:.1f} s" + (f" ({run.note})" if run.note else "")


def _size_targets(rows: Sequence[Row]) -> list[list[str]]:
    targets = []
    if pairs := [(row.our_size, row.reference) for row in rows if row.reference]:
        for unit, bound in (("ops", 1.3), ("bytes", 1.5)):
            ratio = geometric_mean(getattr(a, unit) / getattr(b, unit) for a, b in pairs)
            measure = f"{unit.capitalize()} over the reference's, geometric mean of {len(pairs)}"
            targets.append([measure, f"{ratio:.2f}", f"at most {bound}", met(ratio <= bound)])
    results = [(row, tool, run.size) for row in rows for tool, run in row.peers.items() if run.size]
    if results:
        larger = [
            f"{tool} on `{row.name}`"
            for row, tool, size in results
            if row.our_size.ops > size.ops or row.our_size.bytes > size.bytes
        ]
        measure = f"Peers' results that are smaller in ops or bytes, of {len(results)}"
        targets.append([measure, ", ".join(larger) or "none", "none", met(not larger)])
    return targets


def _speed_targets(rows: Sequence[Row]) -> list[list[str]]:
    targets = []
    races = [
        (peer, peer.size.ops, row.ours.time_to(peer.size.ops) if row.ours.size else None)
        for row in rows
        for peer in row.peers.values()
        if peer.size and peer.size.ops < row.input.ops
    ]
    if races:
        won = [(peer, ops, ours) for peer, ops, ours in races if ours]
        lost = len(races) - len(won)
        never = f"; never reached in {lost}" if lost else ""
        # The second is stricter: a peer may stand still long before its run ends.
        for moment, ratios in (
            ("the end of its run", [peer.seconds / ours for peer, _, ours in won]),
            ("it first had them", [(peer.time_to(ops) or 0) / ours for peer, ops, ours in won]),
        ):
            ratio = geometric_mean(ratios) if ratios else 0.0
            measure = (
                f"Times sooner at a peer's final ops than {moment}, geometric mean of the "
                f"{len(races)} runs that removed an op"
            )
            targets.append(
                [measure, f"{ratio:.1f}{never}", "at least 20", met(ratio >= 20 and not lost)]
            )
    return targets + _compile_targets(rows)


def _compile_targets(rows: Sequence[Row]) -> list[list[str]]:
    """The time to each stage of a bundle, as a multiple of one failing compile."""
    timed = [row for row in rows if row.plain_seconds]
    dispatches = [row for row in timed if row.is_dispatch]
    if not dispatches:
        return []

    def seconds(row: Row, stage: str) -> float:
        # A run that gave no result, or that the cap cut short, has no time to its name.
        if not row.ours.size or row.ours.seconds >= row.ours.cap:
            return float("inf")
        return (stage == "confirmed" and row.ours.confirmed_seconds) or row.ours.seconds

    targets = []
    for stage, most in (("confirmed", 6), ("finished", 10)):
        usual = median(seconds(row, stage) / row.plain_seconds for row in dispatches)
        measure = (
            f"Time to a {stage} bundle over one plain failing compile, median of "
            f"{len(dispatches)} dispatches"
        )
        targets.append([measure, f"{usual:.1f}", f"at most {most}", met(usual <= most)])
        if all(row.native_seconds for row in dispatches):
            native = median(seconds(row, stage) / row.native_seconds for row in dispatches)
            targets.append(["The same over one of the native binary", f"{native:.1f}", "", ""])
    costs = {row.name: seconds(row, "finished") / row.plain_seconds for row in timed}
    worst = max(costs, key=costs.get)
    measure = f"Time to a finished bundle for the worst of {len(costs)} cases, `{worst}`"
    return [*targets, [measure, f"{costs[worst]:.1f}", "at most 60", met(costs[worst] <= 60)]]
