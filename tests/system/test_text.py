import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.errors import TriageError
from triage.system.text import read_text
from triage.system.yaml_file import load_yaml

TEXT = "base: [--target=gfx942]\nsets:\n  größe: []\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_every_encoding_reads_alike(tmp_path, encoding, newline):
    (tmp_path / "a").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "a") == TEXT


def test_utf16_that_is_cut_short_is_still_read(tmp_path):
    (tmp_path / "a").write_bytes(codecs.BOM_UTF16_LE + "abc".encode("utf-16-le")[:-1])
    assert read_text(tmp_path / "a").startswith("ab")


def test_bad_files_are_named(tmp_path):
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    (tmp_path / "long").write_text("x" * 2000)
    for name, cause in [
        ("absent", "no such file"),
        (".", "is a folder"),
        ("binary", "is a binary file"),
        ("long", "limit of 1 KiB"),
    ]:
        with pytest.raises(TriageError, match=cause):
            read_text(tmp_path / name, limit=1024)


def yaml_of(folder, text):
    (folder / "f.yaml").write_text(text, encoding="utf-8")
    return load_yaml(folder / "f.yaml")


def test_yaml_scalars_stay_as_written_and_merges_work(tmp_path):
    root = yaml_of(tmp_path, "a: &a {x: [3.10, no, 0755]}\nb: {<<: *a, y: 2}\n")
    merged = root.mapping()["b"].mapping()
    assert merged["x"].texts() == ("3.10", "no", "0755")
    assert merged["y"].integer() == 2


def test_yaml_mistakes_have_file_line_and_key(tmp_path):
    root = yaml_of(tmp_path, "version: 2\nsets:\n  O3: fast\n")
    with pytest.raises(TriageError, match=r"f\.yaml:3: sets\.O3: expected a list.*found fast"):
        root.mapping()["sets"].mapping()["O3"].texts()
    with pytest.raises(TriageError, match=r"f\.yaml:2: sets: unknown key") as error:
        root.mapping(allowed=("version", "set"))
    assert error.value.hint == "did you mean set?"
    with pytest.raises(TriageError, match="reads up to version 1"):
        root.require_version(1)


DOUBLING = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 30)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2\n", r":2: a: the key is also on line 1"),
        ("a:\n\t- b\n", r":2: not valid YAML"),
        ("a: &a [*a]\n", "nested more than"),
        ("[" * 2000, "nested more than"),
        (DOUBLING, "more than 200,000 values"),
    ],
    ids=["duplicate", "tab", "cycle", "deep", "doubling"],
)
def test_bad_yaml_is_refused(tmp_path, text, cause):
    with pytest.raises(TriageError, match=cause):
        yaml_of(tmp_path, text)


@given(text=st.text(alphabet="a1 \n:-[]{},&*<!?'\"#|\x07", max_size=30))
def test_any_yaml_loads_or_is_refused(tmp_path_factory, text):
    try:
        assert yaml_of(tmp_path_factory.getbasetemp(), text).line >= 1
    except TriageError as error:
        assert "f.yaml" in str(error)
