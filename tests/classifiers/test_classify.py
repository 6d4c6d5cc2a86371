import json

import pytest
from classifiers import examples
from classifiers.examples import (
    ABORT,
    DISTRIBUTE,
    DRIVER,
    FOLLOW_ON,
    PATTERN,
    dump_header,
    error,
    failed_cast,
    glibc_assert,
    stack,
)

from triage.classifiers import (
    Failure,
    Kind,
    Location,
    Owner,
    classify,
    component,
    meaning,
    owner_of,
)
from triage.classifiers.kinds import CLASSIFIERS


def signature(output, status=None):
    return classify(output, status).signature


@pytest.mark.parametrize(("output", "expected"), examples.KINDS)
def test_kinds(output, expected):
    failure = classify(output)
    assert failure.signature == expected
    assert failure.kind.value == expected.partition(":")[0]
    assert meaning(failure)


def test_every_kind_has_a_classifier_and_an_example():
    assert [classifier.kind for classifier in CLASSIFIERS] == list(Kind)
    read_from_text = {classifier.kind for classifier in CLASSIFIERS if classifier.rules}
    assert {Kind(expected.partition(":")[0]) for _, expected in examples.KINDS} == read_from_text


@pytest.mark.parametrize("output", examples.NO_FAILURE)
def test_no_failure(output):
    assert classify(output) is None


def test_success_is_no_failure_whatever_was_printed():
    assert classify(DISTRIBUTE, 0) is None


@pytest.mark.parametrize("form", examples.SEGFAULTS)
def test_one_segfault_in_every_form_of_stack(form):
    assert signature(examples.SEGFAULTS[form]) == "crash: padOf < FoldPad::matchAndRewrite"


def test_a_crash_without_a_line_is_put_in_words():
    message = classify(examples.SEGFAULTS["symbolized"], -11).message
    assert message == "SIGSEGV in getConstantIntValue, called from padOf"


@pytest.mark.parametrize("form", examples.ASSERTS)
def test_one_assert_on_every_platform(form):
    failure = classify(examples.ASSERTS[form])
    assert failure.signature == 'llvm-backend: SIFoldOperands.cpp: Reg.isVirtual() && "not virtual"'
    assert failure.message == examples.ASSERTS[form].splitlines()[0]
    assert owner_of(failure) is Owner.LLVM and component(failure, Owner.LLVM) == "AMDGPU back end"


def test_the_importer_is_torch_mlir_s():
    traceback = 'File "/a/onnx_importer.py", line 1, in import_all\n  go()\nKeyError: 7'
    failure = classify(traceback, 1)
    assert owner_of(failure) is Owner.TORCH_MLIR
    assert component(failure, Owner.TORCH_MLIR) == "ONNX importer"


def test_an_assert_in_a_generic_header_is_told_apart_by_types_and_caller():
    outputs = [
        failed_cast("mlir::VectorType") + stack(PATTERN, dying=ABORT),
        failed_cast("mlir::MemRefType") + stack(PATTERN, dying=ABORT),
        failed_cast("mlir::VectorType") + stack("mlir::tileIt()", dying=ABORT),
    ]
    assert len({signature(output) for output in outputs}) == 3
    macos = f"Assertion failed: ({examples.CAST}), function cast, file Casting.h, line 5.\n"
    cast = "decltype(auto) llvm::cast<mlir::VectorType, mlir::Type>(mlir::Type const&)"
    assert signature(macos + stack(cast, PATTERN, dying=ABORT)) == signature(outputs[0])


def test_an_assert_with_a_very_long_function():
    function = "T llvm::get() [T = " + "mlir::Trait<mlir::Op>, " * 250 + "]"
    failure = classify(glibc_assert("/src/Pad.cpp", function, "n > 0"))
    assert failure.signature == "assertion: Pad.cpp: n > 0"
    assert failure.message.endswith("Assertion `n > 0' failed.")


def bare_stack(base, *offsets):
    rows = [("lib.so", base + 0x900), ("lib.so", base + 0x800), ("libc.so.6", 0x7F1100003050)]
    rows += [("lib.so", base + offset) for offset in offsets]
    return "".join(f"{n}  {module} 0x{at:016x}\n" for n, (module, at) in enumerate(rows))


def test_stacks_without_names_are_compared_by_distances():
    one = signature(bare_stack(0x7F00AA000000, 0x5000, 0x6000), -11)
    assert one == signature(bare_stack(0x7E1234000000, 0x5000, 0x6000), -11)
    assert one != signature(bare_stack(0x7F00AA000000, 0x5040, 0x6000), -11)


def test_the_nearest_export_is_not_a_name():
    def windows(offset):
        frame = f"ireeCompilerRunLldMain (C:\\a\\IREECompiler.dll+{offset})"
        return f"Exception Code: 0xC0000005\n #0 0x00007ffbb0d6c705 {frame}\n"

    assert signature(windows("0x11c705")) != signature(windows("0x22c705"))


def test_a_stack_overflow_is_the_same_wherever_it_strikes():
    cycle = ["mlir::a(int)", "mlir::b(int)", "mlir::c(int)", "mlir::d(int)"]
    assert signature(stack(*cycle * 70)) == signature(
        stack("mlir::leaf()", *cycle[2:], *cycle * 70)
    )


@pytest.mark.parametrize("status", [-11, 139, 245, 3221225477, -1073741819])
def test_a_signal_from_any_launcher(status):
    assert signature("", status) == "crash: SIGSEGV"


def test_silent_failures_differ_by_status():
    assert signature("", 1) == "unknown: exit status 1" != signature("", 2)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("'a.b' op operand #0 must be vector, but got 'tensor<4x?xf32, #enc<[1]>>'", "'a.b' op operand #12 must be vector, but got 'tensor<i8>'"),
        ("'a.b' op expected shape [1, 2, 3] at dim 2, got -1", "'a.b' op expected shape [] at dim 0, got 7"),
        ("'a.b' op has sizes 4, 5, 6 for (d0, d1) -> (d1)", "'a.b' op has sizes 4 for (d0) -> (d0)"),
        ("'a.b' op types 'tensor<2xf32>', 'tensor<3xf32>' differ", "'a.b' op types 'tensor<f16>' differ"),
        ("function 'main$async_dispatch_3_4x8xf32' is wrong", "function 'kernel' is wrong"),
        ("'a.b' op uses %cst_3 of @main::@inner in /tmp/x-1/a.mlir", "'a.b' op uses %0#1 of @f in b.mlir"),
        ("'a.b' op has bad user %3 = \"c.d\"(%1) : (f32) -> f32", "'a.b' op has bad user \"c.d\"(%1, %2) : () -> ()"),
        ("'vector.store' op write affecting operations on global resources", "'memref.store' op write affecting operations on global resources"),
    ],
)  # fmt: skip
def test_what_shrinks_is_not_in_the_signature(one, other):
    assert signature(error(one, "see current operation: x")) == signature(
        error(other, place="b:1:1")
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("'a.b' op is wrong", "'a.c' op is wrong"),
        ("'a.b' op cannot cast 'i64' to 'index'", "'a.b' op cannot cast 'f16' to 'index'"),
        ("'a.b' op got 'memref<4xf32>'", "'a.b' op got 'vector<4xf32>'"),
        ("'linalg.conv_2d' op is wrong", "'linalg.conv_3d' op is wrong"),
        ("'vector.store' op write affecting operations on global resources", "'linalg.generic' op write affecting operations on global resources"),
    ],
)  # fmt: skip
def test_what_tells_bugs_apart_is(one, other):
    assert signature(error(one)) != signature(error(other))


@pytest.mark.parametrize(
    "shown",
    [
        '\n  %1 = torch.operator "onnx.Pad"(%0) : (f32) -> f32',
        '\n  %1 = "torch.operator"(%0) <{name = "onnx.Pad"}> : (f32) -> f32',
        '\nm.py:1:1: note: see current operation: %1 = "torch.operator"(%0) <{name = "onnx.Pad"}>',
        ': %1 = "torch.operator"(%0) <{name = "onnx.Pad"}> : (f32) -> f32',
    ],
)
def test_the_onnx_op_is_kept(shown):
    text = "m:1:1: error: failed to legalize operation 'torch.operator' that was explicitly marked illegal"
    assert signature(text + shown).endswith("'torch.operator' (onnx.Pad)")


VECTOR = dump_header("LLVMGPUVectorDistributePass", "vector-distribute")
OUTER = dump_header("LLVMGPULowerExecutableTargetPass", "lower-executable-target")
PADDING = dump_header("GPUPadConvsPass", "pad-convs")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (DISTRIBUTE + VECTOR + OUTER + FOLLOW_ON + PADDING, "vector-distribute"),
        (VECTOR + OUTER + DISTRIBUTE + PADDING, "vector-distribute"),
        (PADDING + OUTER + VECTOR + OUTER + DISTRIBUTE, "vector-distribute"),
        (PADDING + VECTOR + error("'a.b' op is wrong"), None),
        (DISTRIBUTE + "// -----// IR Dump After APass Failed (a-pass) //----- //\n", "a-pass"),
        (DISTRIBUTE + "// *** IR Dump After mlir::APass Failed ***\n", "APass"),
        ("// -----// IR Dump After BPass (b) //----- //\n" + DISTRIBUTE, None),
        (DISTRIBUTE + error("Failures have been detected while processing an MLIR pass pipeline", "Pipeline failed while executing `APass` on 'func.func' operation"), "APass"),
        (stack(PATTERN, *DRIVER), "PadPass"),
        (stack("mlir::verify(mlir::Operation*)", DRIVER[2], DRIVER[1]), None),
    ],
)  # fmt: skip
def test_the_failing_pass(output, expected):
    assert classify(output).pass_name == expected


@pytest.mark.parametrize(("limit", "kind"), [("time", Kind.HANG), ("memory", Kind.OUT_OF_MEMORY)])
def test_our_limits_have_one_signature_and_take_the_pass_from_the_stack(limit, kind):
    failure = classify(stack(PATTERN, *DRIVER), -6, limit)
    assert (failure.kind, failure.pass_name) == (kind, "PadPass")
    assert failure.frames[0] == "FoldPad::matchAndRewrite"
    assert failure.signature == classify(DISTRIBUTE, -9, limit).signature


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("my dir/é$.mlir:3:4", Location("my dir/é$.mlir", 3, 4)),
        ("C:\\a b\\m.mlir:3:4", Location("C:\\a b\\m.mlir", 3, 4)),
        ('loc(callsite("m.py":3:4 at "n.py":5:6))', Location("m.py", 3, 4)),
        ("(worker pid=7) m.mlir:3:4", Location("m.mlir", 3, 4)),
        ("<stdin>:3:4", Location("<stdin>", 3, 4)),
        ("<unknown>:0", None),
    ],
)
def test_location(place, expected):
    assert classify(error("'a.b' op is wrong", place=place)).location == expected


@pytest.mark.parametrize("quote", [lambda text: repr(text.encode()), json.dumps])
def test_output_that_was_printed_as_a_string(quote):
    for output in (DISTRIBUTE + FOLLOW_ON, examples.SEGFAULTS["symbolized"]):
        assert signature(f"RuntimeError: stderr={quote(output)}") == signature(output)


def test_lines_that_a_terminal_joined_with_padding():
    assert classify((DISTRIBUTE + FOLLOW_ON).replace("\n", " " * 80)) == classify(DISTRIBUTE)


def test_a_stack_copied_from_a_web_page():
    output = examples.SEGFAULTS["symbolized"]
    assert classify(output.replace(" ", "\u00a0")) == classify(output)


def test_a_container_s_json_log():
    records = ({"log": line, "stream": "stderr"} for line in DISTRIBUTE.splitlines(keepends=True))
    text = "\n".join(json.dumps(record, separators=(",", ":")) for record in records)
    assert classify(text.replace("'", "\\u0027")) == classify(DISTRIBUTE)


def test_the_last_words_before_a_trap_are_the_message():
    said = "This attribute cannot be iterated over"
    output = f"{said}\n{stack(PATTERN)}"
    assert classify(output, -5).message == said
    assert classify(output).message.endswith(f"after: {said}")
    assert classify(output, -11).message == "SIGSEGV in FoldPad::matchAndRewrite"
    assert classify(output, -5).signature == signature(stack(PATTERN))


VERIFIER = ["mlir::PadOp::verify()", "(anonymous namespace)::OperationVerifier::verifyOp()"]
HARDENED = "/usr/include/c++/v1/span:9: libc++ Hardening assertion n < size() failed: too far\n"


@pytest.mark.parametrize(
    ("output", "former", "corrected"),
    [
        (stack(*VERIFIER, "mlir::verify()"), "crash: PadOp::verify < OperationVerifier::verifyOp < verify", "crash: PadOp::verify < OperationVerifier::verifyOp"),
        (HARDENED + "Abort trap: 6", "crash: SIGABRT", "assertion: span: n < size()"),
        (error('loc("net"): too odd', place="<unknown>:0"), 'verifier: loc("net"): too odd', "verifier: too odd"),
    ],
)  # fmt: skip
def test_a_corrected_signature_matches_the_stored_one(output, former, corrected):
    stored = Failure.from_json(
        {"kind": former.partition(":")[0], "signature": former, "message": ""}
    )
    assert signature(output) == corrected
    assert stored.bug.matches(classify(output).bug)


def test_of_the_ops_that_are_still_illegal_the_first_in_the_file_is_named():
    first = error("'a.b' op : illegal op still exists", place="m.mlir:2:1")
    second = error("'a.c' op : illegal op still exists", place="m.mlir:5:1")
    assert classify(second + first, 1) == classify(first + second) == classify(first)
