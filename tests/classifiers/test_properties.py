import re

from classifiers import examples, fuzz
from hypothesis import given
from hypothesis import strategies as st

from triage.classifiers import classify
from triage.classifiers.lines import windows

outputs = st.sampled_from(fuzz.FAILING)
IR_LINE = "  %7 = linalg.fill ins(%0 : f32) outs(%1#0 : tensor<10x100xf32>) {m = #map1}\n"


@given(
    outputs, st.lists(st.sampled_from(examples.PREFIXES), max_size=2), st.booleans(), st.booleans()
)
def test_prefixes_colour_and_line_ends_change_nothing(output, prefixes, colour, crlf):
    shown = re.sub("error: ", "\x1b[0;1;31merror: \x1b[0m", output) if colour else output
    lines = ["".join(prefixes) + line for line in shown.splitlines()]
    assert classify(("\r\n" if crlf else "\n").join(lines)) == classify(output)


@given(outputs, st.integers(0, 2500), st.integers(0, 600))
def test_ir_around_the_failure_changes_nothing(output, before, after):
    assert classify(f"{IR_LINE * before}{output}\n{IR_LINE * after}") == classify(output)


def test_a_failure_is_whole_wherever_a_window_ends():
    for output in (examples.SEGFAULTS["symbolized"], examples.ASSERTS["glibc"]):
        expected = classify(output)
        edge = next(windows([IR_LINE * 3000])).end
        for before in range(edge - len(output) - 100, edge + 100, 37):
            padding = IR_LINE * (before // len(IR_LINE)) + "\n" * (before % len(IR_LINE))
            assert classify(padding + output + IR_LINE * 1000) == expected


@given(st.integers(0, 300_000), st.sampled_from(["x", "0xFF, ", IR_LINE.strip(), "\0"]))
def test_a_failure_at_the_end_of_one_long_line(length, filler):
    for output in (examples.DISTRIBUTE, examples.ASSERTS["glibc"]):
        failure = classify(filler * (length // len(filler)) + " " + output)
        assert failure.signature == classify(output).signature


@given(st.lists(st.integers(0, 90_000), max_size=6), st.integers(1, 200_000))
def test_windows_cover_the_text_once(lengths, size):
    text = "\n".join("ab"[n % 2] * length for n, length in enumerate(lengths))
    chunks = [text[at : at + max(size, 500)] for at in range(0, len(text), max(size, 500))]
    assert "".join(w.text[w.start : w.end] for w in windows(chunks)) == text


@given(
    st.lists(st.one_of(st.text(max_size=20), st.sampled_from(fuzz.WORDS))),
    st.none() | st.integers(),
)
def test_any_text_gives_a_sound_answer(pieces, status):
    fuzz.check("".join(pieces), status)


@given(st.randoms(use_true_random=False))
def test_damaged_logs_give_a_sound_answer(random):
    fuzz.check(fuzz.damaged(random), None)
