"""Whatever edits make of an op that works must work too. For Torch, verifying would prove little."""

import random
import re
from pathlib import Path

import pytest
from dialects import front_end_ops
from dialects.editing import after_many_edits, after_one_edit

from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import OUTPUT_NAME, Case, Source, run_case
from triage.compiler.flags import Flags
from triage.ir.model import erase_ops
from triage.ir.printer import print_module
from triage.ir.structure import functions, symbol_name
from triage.system.process import Limits

OPS = {
    **{path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("ops/*.mlir"))},
    "torch": "".join(front_end_ops.TORCH),
    "onnx": "".join(front_end_ops.ONNX),
}
FRONT_ENDS = ("onnx", "stablehlo", "torch", "tosa")
# A front end works sizes out for itself. Where they differ from those declared, it casts or checks.
DISAGREEMENT = re.compile(r"tensor<[\dx]*\?|cf\.assert %false|util\.status|[<x]0x")


def each_function(module):
    for kept in functions(module):
        copy = module.copy()[0]
        erase_ops([function for function in functions(copy) if function.id != kept.id])
        yield Candidate(copy)


@pytest.fixture
def lower(toolchain, tmp_path):
    """Compiles many functions as one module, which is far cheaper than one by one."""

    def to_linalg(dialect, versions):
        whole = versions[0].module.copy()[0]
        erase_ops(functions(whole))
        for number, version in enumerate(versions):
            (function,) = functions(version.module.copy()[0])
            function.set("sym_name", f'"{symbol_name(function)}.{number}"')
            whole.root.body.insert(number, function)
        flags = (f"--iree-input-type={dialect if dialect in FRONT_ENDS else 'none'}",)
        case = Case(Source(print_module(whole)), Flags((*flags, "--compile-to=input")), toolchain)
        outcome = run_case(case, Limits(), tmp_path)
        assert outcome.succeeded, outcome.output
        return (tmp_path / OUTPUT_NAME).read_text()

    return to_linalg


def assert_sizes_agree(lowered):
    for function in lowered.split("\n  util.func "):
        has_dynamic_input = "hal.buffer_view.dim" in function
        assert has_dynamic_input or not DISAGREEMENT.search(function), function


@pytest.mark.parametrize("dialect", OPS)
def test_every_edit_of_a_working_op_compiles(dialect, read, lower):
    versions = []
    for original in each_function(read(OPS[dialect]).module):
        versions += [original, *after_one_edit(original)]
    lowered = lower(dialect, versions)
    if dialect in FRONT_ENDS:
        assert_sizes_agree(lowered)


@pytest.mark.parametrize("dialect", OPS)
def test_any_run_of_edits_compiles(dialect, read, lower):
    seeded = random.Random(dialect)
    originals = list(each_function(read(OPS[dialect]).module))
    versions = [after_many_edits(original, seeded) for original in originals for _ in range(2)]
    assert (
        len({each.text for each in versions} - {each.text for each in originals})
        > len(originals) / 2
    )
    lowered = lower(dialect, versions)
    if dialect in FRONT_ENDS:
        assert_sizes_agree(lowered)
