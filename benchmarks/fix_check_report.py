"""The fix check's figures, from the results of its runs, which are keyed by `group/case`."""

from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

from measure import markdown_table

Result = dict[str, Any]


def _smaller_ops(result: Result) -> int | None:
    files = (result["repro"], result.get("smallest"))
    return min((file["ops"] for file in files if file and file["ops"]), default=None)


_MEASURES: dict[str, Callable[[Result], float | None]] = {
    "Ops": lambda result: result["repro"]["ops"],
    "Ops, smaller file": _smaller_ops,
    "Compiles": lambda result: result.get("compiles"),
    "Processor s": lambda result: result.get("processor_seconds"),
    "Wall s": lambda result: result.get("wall_seconds"),
}


def describe(name: str, result: Result) -> str:
    repro = result["repro"]
    verdict = {True: "pass", False: "FAIL", None: "-"}[repro["passes"]]
    parts = [f"{verdict:4} {name}"]
    if repro["ops"]:
        parts.append(f"{result['input']['ops']} -> {repro['ops']} ops")
        if smallest := result.get("smallest"):
            parts.append(f"smallest {smallest['ops']}" + " (fails)" * (smallest["passes"] is False))
        parts.append(f"{result['compiles']} compiles, {result['wall_seconds']:.0f} s")
    return ", ".join(parts) + (f"\n     {repro['error'][:160]}" if repro["error"] else "")


def _passed(results: list[Result]) -> list[str]:
    checked = [result for result in results if result["repro"]["passes"] is not None]
    if not checked:
        return ["-", "-"]
    passes = sum(result["repro"]["passes"] for result in checked)
    bugs = {result["bug"] for result in checked}
    drifted = {result["bug"] for result in checked if not result["repro"]["passes"]}
    return [
        f"{passes} of {len(checked)} ({passes / len(checked):.0%})",
        f"{len(bugs - drifted)} of {len(bugs)}",
    ]


def _mean(values: list[float], digits: int) -> str:
    return f"{geometric_mean(values):.{digits}f}" if values else "-"


def _rows(group: str, results: dict[str, Result], baseline: dict[str, Result]) -> list[list[str]]:
    mine = list(results.values())
    means = [_mean(list(filter(None, map(read, mine))), 1) for read in _MEASURES.values()]
    rows = [[group, *_passed(mine), *means]]
    if both := [name for name in results if name in baseline]:
        ratios = []
        for read in _MEASURES.values():
            pairs = [(read(results[name]), read(baseline[name])) for name in both]
            ratios.append(_mean([new / old for new, old in pairs if new and old], 2) + "x")
        rows.append(
            ["  baseline, and ratios to it", *_passed([baseline[n] for n in both]), *ratios]
        )
    return rows


def summarize(results: dict[str, Result], baseline: dict[str, Result]) -> str:
    """A table of geometric means. Ratios are over the cases that both runs have a figure for."""
    groups: dict[str, dict[str, Result]] = {}
    for name, result in results.items():
        groups.setdefault(name.partition("/")[0], {})[name] = result
    if len(groups) > 1:
        groups["all"] = results
    rows = [row for group, members in groups.items() for row in _rows(group, members, baseline)]
    return markdown_table(["Cases", "Pass", "Bugs that always pass", *_MEASURES], rows)
