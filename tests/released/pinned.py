"""Reads what the releases stored, and compares it with what is printed today."""

import json
from pathlib import Path

from support import triage

DATA = Path(__file__).with_name("data")
DATA_4B516EF = Path(__file__).with_name("data-4b516ef")
RELEASES = (DATA, DATA_4B516EF)

# Fields whose type is promised, but not their value: wording, costs and the reduced IR.
FREE = {
    *("message", "meaning", "next", "error", "origin", "detail", "notes", "unmet"),
    *("compiles", "seconds", "history", "attempts", "cached", "ops", "location", "frames"),
    *("other_failures", "no_pass_repro", "llvm"),
}
# Fields that are null or not by how far the analysis got.
MAY_BE_NULL = {"location", "no_pass_repro", "llvm"}


def load(name, data=DATA):
    return json.loads((data / name).read_text())


def run_json(*args, status=0, **options):
    done = triage(*args, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def differences(old, new, free=FREE, where="", exact=True):
    """Each field of `old` that `new` has lost, retyped or, unless it is `free`, changed."""
    name = where.rpartition(".")[2]
    exact = exact and name not in free
    if old is None:
        if new is not None and exact and name != "pass":  # a pass may become known
            yield f"{where}: null became {new!r}"
    elif new is None and name in MAY_BE_NULL:
        return
    elif _json_type(old) != _json_type(new):
        yield f"{where}: {old!r} became {new!r}"
    elif isinstance(old, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], free, f"{where}.{key}", exact)
            elif name != "notes":  # its keys are flags, not fields
                yield f"{where}.{key} is gone"
    elif isinstance(old, list):
        if exact and len(old) != len(new):
            yield f"{where}: {old!r} became {new!r}"
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, free, f"{where}[{index}]", exact)
    elif exact and old != new:
        yield f"{where}: {old!r} became {new!r}"


def _json_type(value):
    return float if type(value) is int else type(value)
