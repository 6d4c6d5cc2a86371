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
    if test := result.get("regression_test"):
        parts += ["its test DOES NOT FAIL"] if not test["fails"] else []
        parts += ["its test fails after the fix"] if test["passes"] is False else []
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


def _row(group: str, results: list[Result]) -> list[str]:
    means = []
    for read in _MEASURES.values():
        values = [value for value in map(read, results) if value]
        means.append(f"{geometric_mean(values):.1f}" if values else "-")
    return [group, *_passed(results), *means]


def _speed(results: list[Result]) -> str:
    costs = list(filter(None, map(_plain_compiles, results)))
    dispatches = list(filter(None, (_plain_compiles(r) for r in results if r.get("is_dispatch"))))
    if not costs:
        return ""
    typical = f"{median(dispatches):.1f} for the median dispatch, " if dispatches else ""
    return f"\nProcessor time, in plain failing compiles: {typical}{max(costs):.1f} at most."


def _regression_tests(results: list[Result]) -> str:
    """A run that wrote no bundle counts as one whose test neither fails nor passes."""
    if not any("regression_test" in result for result in results):
        return ""
    tests = [result.get("regression_test") or {} for result in results]
    failing = sum(bool(test.get("fails")) for test in tests)
    text = f"\nregression-test.mlir fails on the faulty release in {failing} of {len(tests)}"
    text += f" ({failing / len(tests):.0%}; target 100%)"
    if fixed := sum(result["repro"]["passes"] is not None for result in results):
        passing = sum(bool(test.get("passes")) for test in tests)
        text += f", and passes on the fixing one in {passing} of {fixed}"
        text += f" ({passing / fixed:.0%}; target 85%)"
    return f"{text}."


def summarize(results: dict[str, Result]) -> str:
    """Returns a table with the pass rate and the geometric means of each group of cases."""
    everything = list(results.values())
    groups: dict[str, list[Result]] = {}
    for name, result in results.items():
        groups.setdefault(name.partition("/")[0], []).append(result)
    if len(groups) > 1:
        groups["all"] = everything
    rows = [_row(group, members) for group, members in groups.items()]
    text = markdown_table(["Cases", "Pass", "Bugs that always pass", *_MEASURES], rows)
    text += _speed(everything) + _regression_tests(everything)
    if count := sum(map(_cut_short, everything)):
        text += f"\nThe time limit cut short {count} of the cases."
    return text
