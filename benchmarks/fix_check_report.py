"""The fix check's figures, from the results of its runs, which are keyed by `group/case`."""

from collections.abc import Callable
from statistics import geometric_mean, median
from typing import Any

from measure import markdown_table

Result = dict[str, Any]


def _smaller(result: Result, unit: str) -> int | None:
    files = (result["repro"], result.get("smallest"))
    sized = [file for file in files if file and file["ops"]]
    return min(sized, key=lambda file: file["ops"]).get(unit) if sized else None


def _plain_compiles(result: Result) -> float | None:
    used, plain = result.get("processor_seconds"), result.get("plain_seconds")
    return used / plain if used and plain else None


def _cut_short(result: Result) -> bool:
    return result.get("stopped") == "time-limit"


_MEASURES: dict[str, Callable[[Result], float | None]] = {
    "Ops": lambda result: result["repro"]["ops"],
    "Ops, smaller file": lambda result: _smaller(result, "ops"),
    "Bytes, smaller file": lambda result: _smaller(result, "bytes"),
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
        parts.append(f"{_smaller(result, 'bytes')} bytes, {result['compiles']} compiles")
        if used := result.get("processor_seconds"):
            parts.append(f"{used:.1f} processor s")
        if plain := _plain_compiles(result):
            parts.append(f"as {plain:.1f} plain compiles")
        parts.append(f"{result['wall_seconds']:.0f} s" + " (cut short)" * _cut_short(result))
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
        whole = [n for n in both if not (_cut_short(results[n]) or _cut_short(baseline[n]))]
        ratios = []
        for read in _MEASURES.values():
            pairs = [(read(results[name]), read(baseline[name])) for name in whole]
            ratios.append(_mean([new / old for new, old in pairs if new and old], 2) + "x")
        rows.append(
            ["  baseline, and ratios to it", *_passed([baseline[n] for n in both]), *ratios]
        )
    return rows


def _speed(label: str, results: list[Result]) -> str:
    costs = list(filter(None, map(_plain_compiles, results)))
    dispatches = list(filter(None, (_plain_compiles(r) for r in results if r.get("is_dispatch"))))
    if not costs:
        return ""
    typical = f"{median(dispatches):.1f} for the median dispatch, " if dispatches else ""
    return f"\n{label}, in plain failing compiles: {typical}{max(costs):.1f} at most."


def summarize(results: dict[str, Result], baseline: dict[str, Result]) -> str:
    """A table of geometric means. Ratios are over the cases that both runs finished."""
    groups: dict[str, dict[str, Result]] = {}
    for name, result in results.items():
        groups.setdefault(name.partition("/")[0], {})[name] = result
    if len(groups) > 1:
        groups["all"] = results
    rows = [row for group, members in groups.items() for row in _rows(group, members, baseline)]
    text = markdown_table(["Cases", "Pass", "Bugs that always pass", *_MEASURES], rows)
    earlier = [baseline[name] for name in results if name in baseline]
    text += _speed("Processor time", list(results.values())) + _speed("The baseline's", earlier)
    for label, run in (("cases", results.values()), ("of the baseline's cases", earlier)):
        if count := sum(map(_cut_short, run)):
            text += f"\nThe time limit cut short {count} {label}."
    return text
