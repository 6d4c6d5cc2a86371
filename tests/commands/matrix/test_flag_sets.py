import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from triage.commands.matrix.flag_sets import Expectation, load_flag_sets
from triage.errors import TriageError

SETS = "sets:\n  a: []\n"


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "sets.yaml"
    path.write_bytes(text.encode(encoding))
    return load_flag_sets(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sets_keep_their_order_and_spelling(tmp_path, encoding):
    text = "base: [--x=1]\r\nsets:\r\n  off:\r\n  3.10: [--y, 2, -z]\r\n  quoted:\r\n    - --p='a(b, c)'"
    loaded = load(tmp_path, text, encoding)
    assert loaded.base.words == ("--x=1",)
    assert [(name, flags.words) for name, flags in loaded.sets.items()] == [
        ("off", ()),
        ("3.10", ("--y=2", "-z")),
        ("quoted", ("--p=a(b, c)",)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: the key sets is missing"),
        ("sets: {}", ":1: sets: there is no flag set"),
        (SETS + "bsae: []", ":3: bsae: unknown key"),
        (SETS + "  a: []", ":3: sets.a: the key is also on line 2"),
        (SETS + "  b: --x", ":3: sets.b: expected a list"),
        (SETS + "  b:\n  - --x=1\n  - y", ":5: sets.b[1]: 'y' is not a flag"),
        (SETS + "  b: [--p=f(a,b)]", ":3: sets.b[1]: 'b)' is not a flag"),
        (SETS + "  b: [--x=1 --y=2]", ":3: sets.b[0]: --x=1 --y=2 is several words"),
        (SETS + "  b: [--x", "not valid YAML"),
        ("version: 2\nnew: 1\n" + SETS, ":1: version: this triage reads up to version 1"),
        (SETS + "expect:\n- inputs: x", ":4: expect[0]: expected one count"),
        (SETS + "expect:\n- dispatches: 1", ":4: expect[0]: the key inputs is missing"),
        (SETS + "expect:\n- inputs: x\n  dispatches: one", ":5: expect[0].dispatches: expected a"),
        (SETS + "expect:\n- inputs: x\n  dispatches: -1", ":5: expect[0].dispatches: a count"),
        (
            SETS + "expect:\n- {inputs: x, dispatches: 1, sets: b}",
            ":4: expect[0].sets: no flag set",
        ),
    ],
)
def test_a_mistake_names_its_file_line_and_key(tmp_path, text, message):
    with pytest.raises(TriageError) as raised:
        load(tmp_path, text)
    assert str(raised.value).startswith(str(tmp_path / "sets.yaml"))
    assert message in str(raised.value)


def test_a_file_copied_from_a_web_page(tmp_path):
    path = tmp_path / "sets.yaml"
    path.write_text("```yaml\nbase:\nsets:\n\xa0\xa0a:\xa0[-x]\n```\n", "utf-8")
    [(name, flags)] = load_flag_sets(path).sets.items()
    assert (name, flags.words, flags.source.line) == ("a", ("-x",), 4)


def test_paths_and_flag_files_start_beside_the_file(tmp_path, here):
    (tmp_path / "spec.mlir").write_text("module {}")
    (tmp_path / "more.txt").write_text("--a --iree-codegen-tuning-spec-path=spec.mlir")
    flags = load(tmp_path, "sets:\n  a: ['@more.txt']").sets["a"]
    assert flags.resolved() == ("--a", f"--iree-codegen-tuning-spec-path={tmp_path}/spec.mlir")
    (tmp_path / "spec.mlir").unlink()
    with pytest.raises(TriageError, match=r"sets.yaml:2: sets.a: no such file: spec.mlir"):
        flags.resolved()


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [("conv*", True), ("conv_3", True), ("f16/*", True), ("*.mlir", True), ("onv*", False)],
)
def test_a_pattern_matches_the_end_of_a_path(pattern, covered):
    wanted = Expectation((pattern,), ("a",), 1, True, "")
    assert wanted.covers("kernels/f16/conv_3.mlir", "a") is covered
    assert not wanted.covers("kernels/f16/conv_3.mlir", "b")


def test_exact_and_upper_bounds():
    exactly, at_most = (Expectation((), (), 2, exact, "") for exact in (True, False))
    assert [exactly.unmet_by(n) is None for n in (1, 2, 3, None)] == [False, True, False, False]
    assert [at_most.unmet_by(n) is None for n in (1, 2, 3, None)] == [True, True, False, False]


KEYS = st.sampled_from(["version", "base", "sets", "expect", "inputs", "dispatches", "a"])
VALUES = st.recursive(
    st.none() | st.integers(-1, 3) | st.sampled_from(["--x", "a", "", "*", "--x='"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_document_loads_or_is_refused_with_its_line(tmp_path, document):
    try:
        assert load(tmp_path, json.dumps({"sets": {"a": []}, **document})).sets
    except TriageError as error:
        assert "sets.yaml:1: " in str(error)
