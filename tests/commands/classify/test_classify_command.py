import gzip
import json
import shlex
import tracemalloc
import zipfile

import pytest
from classifiers.examples import ASSERTS, DISTRIBUTE, SEGFAULTS, dump_header, error
from click.testing import CliRunner
from support import SAMPLES, triage

from triage.bundle.known import load_known
from triage.classifiers import Failure, Kind, classify
from triage.cli.main import cli
from triage.commands.classify.advice import next_command
from triage.commands.classify.reading import read_log
from triage.commands.classify.rules import load_rules
from triage.errors import TriageError


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return write


def as_json(*args):
    return json.loads(CliRunner().invoke(cli, ["classify", "--json", *args]).stdout)


def test_logs_are_listed_in_order_and_grouped(write):
    texts = {"a": ASSERTS["glibc"], "b": DISTRIBUTE, "c": "all is well", "d": ASSERTS["msvc"]}
    document = as_json(*(write(name, text) for name, text in texts.items()))
    assert document["schema"] == 1
    assert [
        (log["path"], log["failure"] and log["failure"]["kind"]) for log in document["logs"]
    ] == [
        ("a", "llvm-backend"),
        ("b", "distribution"),
        ("c", None),
        ("d", "llvm-backend"),
    ]
    assert [group["paths"] for group in document["groups"]] == [["a", "d"], ["b"]]


def test_exit_statuses_and_standard_input(write):
    failing = triage("classify", "-", write("clean", "fine"), stdin=DISTRIBUTE + "x\n" * 500_000)
    assert failing.returncode == 0
    assert "meaning Code generation" in failing.stdout and "1 bug in 1 log" in failing.stdout
    clean = triage("classify", "clean")
    assert (clean.returncode, clean.stdout) == (1, "no failure found in clean\n")
    missing = triage("classify", "absent")
    assert missing.returncode == 2 and "no such file: absent" in missing.stderr


def test_text_stays_text(write):
    name = write("[red]\x1b]0;x\x07.log", error("'a.b' op [bold]\x1b]8;;u\x07 $(id)"))
    shown = triage("classify", name, write("clean", "")).stdout
    assert "\x1b" not in shown and "\x07" not in shown and "[bold]" in shown and "[red]" in shown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings(write, encoding):
    name = write("é $log", DISTRIBUTE.replace("\n", "\r\n"), encoding)
    assert read_log(name)[0].failure == classify(DISTRIBUTE)


def test_a_compressed_log_is_not_called_clean(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(DISTRIBUTE.encode()))
    with pytest.raises(TriageError, match="is compressed"):
        read_log(tmp_path / "log.gz")


@pytest.mark.parametrize("filler", ["%0 = a.b %1 : f32\n", "0x12, ", "iree-compile a.mlir -o b\n"])
def test_memory_does_not_grow_with_the_log(write, filler):
    name = write("big", filler * (8_000_000 // len(filler)) + DISTRIBUTE)
    read_log(write("small", DISTRIBUTE))
    tracemalloc.start()
    failure = read_log(name)[0].failure
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert failure.kind is Kind.DISTRIBUTION
    assert peak < 3_000_000


GAP = "%0 = a.b\n" * 30_000


@pytest.mark.parametrize(
    "text",
    [
        f"$ iree-compile ok.mlir -o a\n$ iree-compile bad.mlir \\\n  -o a\n{GAP}{DISTRIBUTE}$ iree-compile later.mlir\n",
        f"FAILED: a\ncd /b && iree-compile bad.mlir -o a\n{DISTRIBUTE}FAILED: b\niree-compile later.mlir\n",
        f"Error invoking IREE compiler tool iree-compile\nDiagnostics:\n{DISTRIBUTE}{GAP}Invoked with:\n iree-compile iree-compile bad.mlir -o a\n",
        "iree-compile ok.mlir\n" + SEGFAULTS["symbolized"].replace("dump:\n", "dump:\n0.\tProgram arguments: iree-compile bad.mlir -o a\n"),
        "iree-compile ok.mlir\n0.\tProgram arguments: iree-compile bad.mlir -o a\n" + SEGFAULTS["windows"],
        f"iree-compile bad.mlir -o a\n{DISTRIBUTE}iree-compile later.mlir\nStack dump:\n0.\tProgram arguments: iree-compile later.mlir\n",
    ],
    ids=["shell", "ninja", "python", "crash", "windows", "script"],
)  # fmt: skip
def test_the_command_is_that_of_the_failure(write, text):
    log = read_log(write("log", text))[0]
    assert log.command == ("iree-compile", "bad.mlir", "-o", "a")


def test_the_next_command_is_quoted():
    crash, usage = Failure(Kind.CRASH, "", ""), Failure(Kind.USAGE, "", "")
    command = ("iree-compile", "a $(b).mlir", "--x=;")
    assert shlex.split(next_command(crash, command)) == ["triage", "reduce", "--", *command]
    assert next_command(crash, ("iree-compile", "-", "--x")) == "triage reduce INPUT -- --x"
    no_input = ("iree-compile", "--x", "y", "-o", "a.vmfb")
    assert next_command(crash, no_input) == "triage reduce INPUT -- --x y -o a.vmfb"
    assert next_command(usage, None) == "triage check INPUT -- FLAGS"


def test_the_sample_logs():
    kinds = {path.name: read_log(path)[0].failure.kind for path in SAMPLES.glob("logs/*.log")}
    assert kinds == {"build.log": Kind.DISTRIBUTION, "python.log": Kind.DISTRIBUTION, "crash.log": Kind.LLVM_BACKEND, "run.log": Kind.RUNTIME_ERROR}  # fmt: skip


RULES = r"""
rules:
  - match: 'npu-asm: bank (\w+) is full'
    kind: resource-limit
    signature: 'bank \1'
    meaning: Use smaller tiles.
  - {match: 'failed to distribute', kind: verifier}
  - {match: 'is harmless', ignore: true}
"""


def test_user_rules(write):
    logs = [
        write(
            "a",
            f"iree-compile a.mlir\n{GAP}[build] npu-asm: bank B is full at 12\niree-compile b.mlir",
        ),
        write("b", DISTRIBUTE + dump_header("APass", "a")),
        write("c", error("'a.b' op is harmless") + "LLVM ERROR: real\n"),
        write("d", error("'a.b' op is harmless")),
    ]
    a, b, c, d = as_json(*logs, "--rules", write("rules.yaml", RULES))["logs"]
    assert a["failure"]["signature"] == "resource-limit: bank B"
    assert (a["failure"]["message"], a["meaning"]) == ("npu-asm: bank B is full at 12", "Use smaller tiles.")  # fmt: skip
    assert a["command"] == ["iree-compile", "a.mlir"]
    assert (b["failure"]["kind"], b["failure"]["pass"]) == ("verifier", "a")
    assert c["failure"]["signature"] == "assertion: real"
    assert d["failure"] is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("rules:\n- {match: '(', kind: crash}", r"r.yaml:2: rules\[0\].match: not a regular"),
        ("rules:\n- {match: 'a*', kind: crash}", "matches every line"),
        ("rules:\n- {match: a, kind: boom}", "unknown kind boom"),
        ("rules:\n- {match: a}", "the key kind is missing"),
        ("rules:\n- {match: a, kind: crash, signature: '\\1'}", "not a valid signature"),
        ("version: 2\nrules: []", "reads up to version 1"),
    ],
)
def test_mistakes_in_rules(write, text, complaint):
    with pytest.raises(TriageError, match=complaint):
        load_rules(write("r.yaml", text))


def test_known_bundles(write, tmp_path):
    def report(text, **fields):
        return json.dumps({"failure": classify(text).to_json(), **fields})

    write("known/old/one/report.json", report(DISTRIBUTE + dump_header("APass", "a")))
    write("known/other-pass/report.json", report(DISTRIBUTE + dump_header("BPass", "b")))
    write("known/damaged/report.json", "[1")
    write("known/newer/report.json", report(DISTRIBUTE, format=99))
    with zipfile.ZipFile("known/two.zip", "w") as archive:
        archive.writestr("two/report.json", report(ASSERTS["glibc"]))
    texts = [DISTRIBUTE + dump_header("APass", "a"), ASSERTS["macos"], SEGFAULTS["gdb"]]
    logs = as_json(*map(write, "abc", texts), "--known", "known")["logs"]
    assert [log["known"] for log in logs] == [["known/old/one"], ["known/two.zip"], []]
    assert logs[0]["next"] == "triage replay known/old/one"
    warnings = []
    assert len(load_known(tmp_path / "known", warnings.append)) == 3
    assert len(warnings) == 2
    with pytest.raises(TriageError, match="no such folder"):
        load_known(tmp_path / "absent", warnings.append)
