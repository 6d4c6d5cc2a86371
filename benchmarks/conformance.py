"""`triage matrix` over ONNX's conformance models: what stops them, and is it blamed rightly?

    python benchmarks/conformance.py [--quick] [--front-end | --run N] [--target cpu] [-j N]

Two things are checked. No failure may be signed with an innocent op: a constant, a list, or an
operator that its model lacks. And each group of failures should share an operator; those that do
not are listed, to be read by a person, since one bug can stop many operators. Exits 1 if an
innocent op is blamed.

With --run, N models are run instead: first against their expected outputs, and then, those that
IREE computes rightly, on the same inputs with a reference that triage has to find. Each alarm in
the second sweep is listed.
"""

import argparse
import contextlib
import importlib
import io
import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from triage.compiler.onnx import import_script
from triage.compiler.onnx.model import importing_build
from triage.compiler.toolchain import find_toolchain

INNOCENT = re.compile(r"constant|literal|ListConstruct|unrealized_conversion_cast", re.IGNORECASE)
NAMED_OP = re.compile(r"'([a-z_]+\.[\w.]+)'")
SHOWN_BLOCKERS = 15


def conformance_cases(expanded: bool) -> list:
    """The `onnx` wheel has only the code that makes them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [c for c in collect_testcases(None) if expanded or "_expanded" not in c.name]


def write_models(folder: Path, cases: list) -> dict[str, set[str]]:
    """The operators of each model."""
    for case in cases:
        onnx.save_model(case.model, folder / f"{case.name}.onnx")
    return {c.name: {node.op_type for node in import_script.nodes(c.model)} for c in cases}


def write_tests(folder: Path, cases: list, count: int) -> None:
    """A seeded choice among those that take and give only tensors, as ONNX's test folders."""
    plain = [
        case
        for case in cases
        if all(isinstance(v, np.ndarray | np.generic) for side in case.data_sets[0] for v in side)
    ]
    for case in random.Random(0).sample(plain, count):
        data = folder / case.name / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save_model(case.model, data.with_name("model.onnx"))
        for name, values in zip(("input", "output"), case.data_sets[0], strict=True):
            for at, value in enumerate(values):
                tensor = onnx.numpy_helper.from_array(np.asarray(value))
                onnx.save_tensor(tensor, data / f"{name}_{at}.pb")


def sweep(folder: Path, args: argparse.Namespace, *options: str) -> dict:
    command = [sys.executable, "-m", "triage", "matrix", str(folder), "--json", "--timeout=60"]
    command += ["--target", args.target, "-j", args.jobs, *options]
    swept = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if swept.returncode not in (0, 1, 3):
        sys.exit(swept.returncode)
    (folder / "result.json").write_bytes(swept.stdout)
    return json.loads(swept.stdout)


def false_alarms(folder: Path, args: argparse.Namespace) -> int:
    right = 0
    for cell in sweep(folder, args, "--run")["cells"]:
        model = Path(cell["input"])
        if (cell["run"] or {}).get("verdict") in ("agrees", "rounding"):
            right += 1
            for output in model.parent.glob("*/output_*.pb"):
                output.unlink()
        else:
            model.unlink()
    cells = sweep(folder, args, "--run")["cells"]
    alarms = [f"{cell['input']}: {cell['failure']['message']}" for cell in cells if cell["failure"]]
    print(f"{right} of {args.run} models are computed rightly. Without their expected outputs:")
    print(dict(Counter((cell["run"] or {}).get("verdict") for cell in cells)))
    print(f"alarms: {len(alarms)}", *alarms, sep="\n  ")
    return int(100 * len(alarms) >= right)


def import_ahead(folder: Path) -> None:
    """Replace each model that imports by its IR, without starting Python again for each."""
    packages = str(importing_build(find_toolchain())[1])
    importlib.import_module("iree.compiler.extras.onnx_importer")
    for model in sorted(folder.glob("*.onnx")):
        child = multiprocessing.get_context("fork").Process(target=_import, args=(packages, model))
        child.start()
        child.join()


def _import(packages: str, model: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        ir = Path(scratch, "ir")
        if import_script.main(packages, model, 0, ir) == 0:
            model.with_suffix(".mlir").write_bytes(ir.read_bytes())
            model.unlink()


def is_innocent(signature: str, operators: set[str]) -> bool:
    """Whether a failure to legalize names an op that cannot be what the model lacks."""
    named = NAMED_OP.search(signature)
    if not named or not signature.startswith("legalization"):
        return False
    if named[1].startswith("onnx."):
        return named[1].removeprefix("onnx.") not in operators
    return bool(INNOCENT.search(named[1]))


def report(result: dict, operators: dict[str, set[str]]) -> int:
    """Print the findings, and count the models whose failure is signed with an innocent op."""
    cells, blockers = result["cells"], result["blockers"]
    print(f"{sum(not cell['failure'] for cell in cells)} of {len(cells)} models compile")
    print(f"{len(blockers)} blockers, of which the first {SHOWN_BLOCKERS}:")
    innocent, mixed = [], []
    for rank, blocker in enumerate(blockers):
        signature, models = blocker["signature"], [Path(path).stem for path in blocker["paths"]]
        if rank < SHOWN_BLOCKERS:
            print(f"{len(models):>6}  {signature}")
        innocent += [f"{m}: {signature}" for m in models if is_innocent(signature, operators[m])]
        if not set.intersection(*(operators[model] for model in models)):
            names = sorted({"+".join(sorted(operators[model])) for model in models})
            mixed.append(f"{signature} [{blocker['failure']['pass']}]: {', '.join(names)[:300]}")
    print(f"signed with an innocent op: {len(innocent)}", *innocent, sep="\n  ")
    print(f"groups that share no operator: {len(mixed)}", *mixed, sep="\n  ")
    return len(innocent)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="import ahead, and raise no opset")
    parser.add_argument("--front-end", action="store_true", help="stop after the front end")
    parser.add_argument("--expanded", action="store_true", help="add the ops' function bodies")
    parser.add_argument("--run", type=int, metavar="N", help="count false alarms on N models")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("-j", "--jobs", default=str(os.cpu_count()))
    parser.add_argument("--keep", type=Path, help="a new folder for the models and result.json")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch, "models")
        folder.mkdir(parents=True)
        cases = conformance_cases(args.expanded)
        if args.run:
            write_tests(folder, cases, args.run)
            return false_alarms(folder, args)
        operators = write_models(folder, cases)
        if args.quick:
            import_ahead(folder)
        options = ["--no-raise-opset"] * args.quick + ["--", "--compile-to=input"] * args.front_end
        return 1 if report(sweep(folder, args, *options), operators) else 0


if __name__ == "__main__":
    sys.exit(main())
