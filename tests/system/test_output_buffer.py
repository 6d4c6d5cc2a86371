from hypothesis import given, settings
from hypothesis import strategies as st

from triage.system.output_buffer import OutputBuffer

LIMIT = 1 << 16
FILLER = b"  %1 = arith.addf %0, %0 : f32\n"
ERRORS = [
    b"model.mlir:3:7: error: operand #0 does not dominate this use\n",
    b"LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.wmma\n",
    b"iree-compile: SIRegisterInfo.cpp:12: void f(): Assertion `ok' failed.\n",
    b"// -----// IR Dump After CSE Failed: cse //----- //\n",
    b"model.mlir:3:7: error: bad attribute " + b"#a<1>, " * 400 + b"\n",
]
pieces = st.sampled_from([7, 100, 4096, 5000, 1 << 16])


def captured(data, piece):
    capture = OutputBuffer(LIMIT)
    for at in range(0, len(data), piece):
        capture.add(data[at : at + piece])
    return capture.text()


@given(st.text(max_size=300), st.integers(0, 200), pieces)
@settings(max_examples=30)
def test_output_within_the_limit_is_untouched(text, repeats, piece):
    data = (text * repeats).encode()[: 2 * LIMIT]
    assert captured(data, piece) == data.decode(errors="replace")


near_the_cut = st.integers(LIMIT // len(FILLER) - 5, (LIMIT + 8300) // len(FILLER))


@given(st.sampled_from(ERRORS), near_the_cut | st.integers(0, 12_000), pieces)
@settings(max_examples=150)
def test_an_error_is_kept_whole_wherever_it_falls(error, lines_before, piece):
    text = captured(FILLER * lines_before + error + FILLER * 6000, piece)
    mentions = {line for line in text.splitlines() if error[:20].decode() in line}
    assert mentions == {error.decode().rstrip("\n")}


def test_an_error_across_the_end_of_the_start_is_kept_whole():
    for overhang in range(1, len(ERRORS[0])):
        start = b"x" * (LIMIT - overhang - 1) + b"\n"
        assert ERRORS[0].decode() in captured(start + ERRORS[0] + FILLER * 6000, 4096)


def test_endless_errors_stay_bounded_and_keep_both_ends():
    text = captured(b"first\n" + ERRORS[0] * 100_000 + b"last", 4096)
    assert text.startswith("first\n")
    assert text.endswith("last")
    assert "output left out" in text
    assert len(text) < 4 * LIMIT


def test_one_endless_line_stays_bounded():
    assert len(captured(b"error: " * 1_000_000, 1 << 16)) < 5 * LIMIT
