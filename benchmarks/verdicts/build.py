"""Fill the cache: `subjects/NAME/` has what is compiled, and `cases/NAME/` has each case.

A case's larger files are hard links to those of its subject, so they take no more room.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import iree_tools, values
from .cases import Case, case_folder
from .programs.definition import Program, UnavailableError
from .seeding import SeededFault, seed_faults
from .sizes import Results, relative_errors
from .subject import NoRightBuildError, Subject, prepare


def _write_case(
    cache: Path,
    subject: Subject,
    kind: str,
    reference: Results,
    good_flags: list[str] | None = None,
    seeded: SeededFault | None = None,
) -> None:
    """Store one case. It has the subject's right build under judgement, unless it has a twin."""
    name = "-".join([subject.folder.name, kind, *([seeded.fault.kind] if seeded else [])])
    folder = case_folder(cache, name)
    folder.mkdir(parents=True)
    shared = [*subject.folder.glob("input_*"), *subject.folder.glob("truth_*")]
    links = {path.name: path for path in shared}
    if seeded and seeded.twin and seeded.module:
        # The faulty compiler must know its input, so an ONNX model is given as imported.
        source, actual = "input.mlir", seeded.results
        links |= {source: subject.folder / source, "twin.mlir": seeded.twin}
        links["module.vmfb"] = seeded.module
        iree_tools.write_faulty_compiler(folder)
    else:
        is_onnx = subject.program.front_end == "onnx"
        source, actual = "model.onnx" if is_onnx else "input.mlir", subject.build.results
        links[source] = subject.folder / ("input.onnx" if is_onnx else source)
        links["module.vmfb"] = subject.build.module
    for link, target in links.items():
        (folder / link).hardlink_to(target)
    reference_stem = "good" if kind in ("build", "bad-compiler") else "expected"
    Case(
        name=name,
        program=subject.program.name,
        front_end=subject.program.front_end,
        element_type=subject.element_type,
        kind=kind,
        source=source,
        compiler=str(iree_tools.real_compiler()),
        runtime=str(iree_tools.real_runtime()),
        flags=iree_tools.BUILDS[subject.build.name],
        inputs=subject.inputs,
        actual=values.save(folder, "actual", actual),
        reference=values.save(folder, reference_stem, reference),
        build_errors=relative_errors(subject.build.results, subject.truths),
        good_flags=good_flags,
        fault=asdict(seeded.fault) if seeded else None,
        fault_size=seeded.size if seeded else None,
    ).write(folder)


def _write_cases(cache: Path, subject: Subject, faults: int, seed: int, notes: list[str]) -> None:
    _write_case(cache, subject, "truth", subject.rounded(subject.truths))
    if subject.framework_results:
        _write_case(cache, subject, "framework", subject.framework_results)
    if other := subject.other_build:
        _write_case(cache, subject, "build", other.results, iree_tools.BUILDS[other.name])
    _write_case(cache, subject, "alone", [])
    for seeded in seed_faults(subject, faults, seed, notes):
        if seeded.twin:
            _write_case(cache, subject, "bad-compiler", subject.build.results, seeded=seeded)
        else:
            _write_case(cache, subject, "bad-expected", seeded.results, seeded=seeded)


def build_subject(
    cache: Path, program: Program, element_type: str, faults: int, seed: int, force: bool
) -> dict[str, Any]:
    """Make the cases of a program in one type, and give the record of that, `subject.json`.

    A subject that was finished with the same settings is kept, unless `force` is set.
    """
    name = f"{program.name}-{element_type}"
    folder, settings = cache / "subjects" / name, {"seed": seed, "faults": faults}
    record_file = folder / "subject.json"
    if record_file.exists() and not force:
        record = json.loads(record_file.read_text())
        if record["settings"] == settings:
            return record
    for stale in [*cache.glob(f"subjects/{name}"), *cache.glob(f"cases/{name}-*")]:
        shutil.rmtree(stale)
    folder.mkdir(parents=True)
    notes: list[str] = []
    try:
        _write_cases(
            cache, prepare(program, element_type, folder, seed, notes), faults, seed, notes
        )
    except UnavailableError as error:
        return {"cases": 0, "notes": [f"skipped: {error}"]}  # not stored, so it is tried again
    except NoRightBuildError as error:
        notes.append(f"left out: {error}")
    count = len(list(cache.glob(f"cases/{name}-*")))
    record = {"settings": settings, "cases": count, "notes": notes}
    record_file.write_text(json.dumps(record, indent=2) + "\n")
    return record
