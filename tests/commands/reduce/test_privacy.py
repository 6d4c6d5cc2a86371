"""Markers are planted in weights, inputs and comments, and looked for in all that gets posted."""

import base64
import json
import re
import shlex
import shutil
import signal
import subprocess
import time
import urllib.parse
import zipfile

import iree.runtime
import numpy as np
import onnx
import pytest
from support import CPU, SAMPLES, TRIAGE, triage, write_script

from triage.compiler.toolchain import find_toolchain

REMARK = "PLANTED-REMARK"
QUICK = ("-j1", "--no-smallest", "-o", "out")


class Markers:
    """Numbers that are exact in f32, and that nothing else in a bundle has."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.floats = self.random.permutation(np.arange(9001, 99001, 2) / 16).astype("<f4")
        self.integers = self.random.permutation(np.arange(7_100_000, 7_101_000)).astype("<i4")
        self._taken = 0

    def take(self, count):
        self._taken += count
        return self.floats[self._taken - count : self._taken]

    def found_in(self, data):
        text = urllib.parse.unquote_plus(data.decode("latin-1").replace("e+", "e%2B"))
        decimals = np.array(re.findall(r"\d+\.\d+(?:[eE][-+]?\d+)?", text), float)
        # MLIR prints six digits where those are enough to tell the number.
        found = {*(np.round(decimals * 16) / 16)[abs(decimals * 16 % 1 - 0.5) > 0.45].tolist()}
        found |= set(map(int, re.findall(r"\b\d{7}\b", text)))
        blobs = [data, *map(bytes.fromhex, re.findall(r"(?:[0-9A-Fa-f]{2}){4,}", text))]
        blobs += map(base64.b64decode, re.findall(r"(?m)^(?:[A-Za-z0-9+/]{4}){8,}", text))
        with np.errstate(invalid="ignore"):
            for blob in blobs:
                for rest in (blob[at:] for at in range(4)):
                    for type in ("<f4", "<i4"):
                        found |= set(np.frombuffer(rest[: len(rest) // 4 * 4], type).tolist())
        planted = {*self.floats[: self._taken].tolist(), *self.integers.tolist()}
        return found & planted | ({REMARK} if REMARK in text else set())

    def leaks(self, folder, printed=""):
        """By file: in each bundle, each zip, and the printed commands and links."""
        posted = {"printed": "\n".join(re.findall(r"gh gist .*|https://.*", printed)).encode()}
        for report in folder.rglob("report.json"):
            posted |= {str(f.relative_to(folder)): f.read_bytes() for f in report.parent.iterdir()}
        for path in folder.rglob("*.zip"):
            with zipfile.ZipFile(path) as archive:
                posted |= {f"zip:{name}": archive.read(name) for name in archive.namelist()}
        assert len(posted) > 4
        found = {name: self.found_in(data) for name, data in posted.items()}
        return {name: markers for name, markers in found.items() if markers}


def as_hex(numbers):
    return numbers.tobytes().hex().upper()


def program(markers):
    """An op with no lowering takes weights in each form, so that no cut can remove them."""
    sizes = markers.random.integers([2, 17, 101, 3, 1100], [5, 40, 300, 30, 1200])
    values = [
        (f"dense<{markers.take(sizes[0]).tolist()}>", sizes[0], "f32"),
        (f"dense<{markers.take(sizes[1]).tolist()}>", sizes[1], "f32"),
        (f'dense<"0x{as_hex(markers.take(sizes[2]))}">', sizes[2], "f32"),
        ("dense_resource<small>", sizes[3], "f32"),
        ("dense_resource<large>", sizes[4], "f32"),
        (f"dense<{markers.integers[:6].tolist()}>", 6, "si32"),
        (f'dense<"0x{as_hex(markers.integers[6:200])}">', 194, "si32"),
    ]
    types = [f"!torch.vtensor<[{size}],{element}>" for _, size, element in values]
    table = ", ".join(f"{number} : f32" for number in markers.take(20).tolist())
    blobs = {"small": sizes[3], "large": sizes[4], "unused": 8}
    return "\n".join(
        [
            f"// {REMARK}",
            f"func.func @main() -> {types[0]} attributes {{torch.onnx_meta.opset_version = 18 : si64}} {{",
            *(
                f"%w{at} = torch.vtensor.literal({value} : tensor<{size}x{element}>) : {types[at]}"
                for at, (value, size, element) in enumerate(values)
            ),
            f'%y = torch.operator "onnx.NoSuchOp"({", ".join(f"%w{at}" for at in range(len(types)))})'
            f" {{torch.onnx.table = [{table}]}} : ({', '.join(types)}) -> {types[0]} // {REMARK}",
            f"return %y : {types[0]}\n}}",
            "{-# dialect_resources: { builtin: {",
            ",\n".join(
                f'{n}: "0x04000000{as_hex(markers.take(size))}"' for n, size in blobs.items()
            ),
            "} } #-}\n",
        ]
    )


def reduce(folder, *args):
    done = triage("reduce", *args, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "out" / "report.json").read_text()), done.stdout


def test_the_search_finds_what_was_planted():
    markers = Markers(0)
    text = program(markers)
    assert len(markers.found_in(text.encode())) == markers._taken + 200 + 1
    encoded = base64.encodebytes(markers.floats[:30].tobytes())
    assert len(markers.found_in(encoded)) > 20


@pytest.mark.parametrize(("seed", "options"), [(1, ["--ir-dump"]), (2, ["--all"])])
def test_weights_that_a_failure_does_not_need_are_nowhere(tmp_path, seed, options):
    markers = Markers(seed)
    (tmp_path / "in.mlir").write_text(program(markers))
    report, printed = reduce(tmp_path, "in.mlir", "-j1", "-o", "out", *options, "--", *CPU)
    assert markers.leaks(tmp_path, printed) == {}
    assert report["confirmed"] and "original.mlir" in report["files"]
    assert not report["real_values"] and not (tmp_path / "out-private").exists()
    posted = shlex.split(re.search(r"gh gist create (.*)", printed)[1])
    assert posted == [f"out/{name}" for name in report["files"]]


def test_a_sweep_s_bundles_pass_the_same_privacy_filter(tmp_path):
    markers = Markers(3)
    (tmp_path / "in.mlir").write_text(program(markers))
    triage("matrix", "in.mlir", "--target=cpu", "--reduce", "--time-limit=0.001", cwd=tmp_path)
    assert markers.leaks(tmp_path) == {}


@pytest.fixture
def picky(tmp_path):
    """A compiler that fails while certain weights are there, as no real one does on demand."""
    real = find_toolchain()

    def make(needed, seconds=0):
        write_script(
            tmp_path / "build" / "iree-compile",
            f"""
import sys, time
if sys.argv[1].startswith("--"):
    sys.exit(print("IREE compiler version 0.picky"))
time.sleep({seconds})
for number, line in enumerate(open(sys.argv[1]), 1):
    if all(each in line for each in {[as_hex(each) for each in needed]}):
        sys.exit(f"{{sys.argv[1]}}:{{number}}:1: error: 'arith.constant' op is bad\\n{{line}}^")
""",
        )
        (tmp_path / "build" / "iree-opt").symlink_to(real.opt)
        return ("--compiler", "build")

    return make


def one_constant(folder, weights):
    type = f"tensor<{len(weights)}xf32>"
    (folder / "in.mlir").write_text(f"""func.func @f() -> {type} {{
      %c = arith.constant dense<"0x{as_hex(weights)}"> : {type} // {REMARK}
      return %c : {type}
    }}""")


def test_only_the_few_weights_that_are_needed_stay(tmp_path, picky):
    markers = Markers(4)
    weights = markers.take(128)
    one_constant(tmp_path, weights)
    report, printed = reduce(tmp_path, "in.mlir", *QUICK, *picky(weights[[5, 90]]), "--", "--x")
    assert set().union(*markers.leaks(tmp_path, printed).values()) == {*weights[[5, 90]].tolist()}
    assert report["confirmed"] and report["real_values"] == ["repro.mlir"]
    assert not (tmp_path / "out-private").exists()


def test_many_needed_weights_go_beside_the_bundle(tmp_path, picky):
    markers = Markers(5)
    weights = markers.take(2048)
    one_constant(tmp_path, weights)
    build = picky([weights])
    report, printed = reduce(tmp_path, "in.mlir", *QUICK, *build, "--", "--x")
    assert markers.leaks(tmp_path, printed) == {}
    assert report["confirmed"] and "repro.mlir" in report["private_files"]
    assert "lacks" in (tmp_path / "out" / "README.md").read_text()
    script = ["env", "IREE_COMPILE=build/iree-compile", "sh", "out/repro.sh"]
    assert subprocess.run(script, cwd=tmp_path, capture_output=True).returncode == 1
    for bundle in ("out", "out.zip"):
        replayed = triage("replay", bundle, *build, "--json", cwd=tmp_path)
        assert json.loads(replayed.stdout)["failure"]["signature"] == report["failure"]["signature"]

    shutil.move(tmp_path / "out-private", tmp_path / "elsewhere")
    refused = triage("replay", "out.zip", *build, cwd=tmp_path)
    assert refused.returncode == 2 and "out-private" in refused.stderr
    assert subprocess.run(script, cwd=tmp_path, capture_output=True).returncode == 125
    shutil.move(tmp_path / "elsewhere", tmp_path / "out-private")

    report, _ = reduce(
        tmp_path, "in.mlir", *QUICK, *build, "--force", "--include-data", "--", "--x"
    )
    assert report["confirmed"] and report["real_values"] == ["repro.mlir"]
    assert len(markers.leaks(tmp_path)["out/repro.mlir"]) == 2048
    assert not (tmp_path / "out-private").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_has_posted_nothing_and_resumes(tmp_path, picky, stop):
    markers = Markers(6)
    weights = markers.take(128)
    one_constant(tmp_path, weights)
    command = ["in.mlir", *QUICK, *picky(weights[:1], seconds=0.05), "--", "--x"]
    with subprocess.Popen([*TRIAGE, "reduce", *command], cwd=tmp_path) as process:
        while not (tmp_path / "out-private" / "repro.mlir").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
    assert not any(markers.found_in(file.read_bytes()) for file in (tmp_path / "out").iterdir())
    assert reduce(tmp_path, *command)[0]["confirmed"]
    assert not (tmp_path / "out-private").exists()


def test_a_private_folder_that_is_the_user_s_own_is_not_touched(tmp_path, picky):
    weights = Markers(7).take(128)
    one_constant(tmp_path, weights)
    (tmp_path / "out-private").mkdir()
    (tmp_path / "out-private" / "repro.mlir").write_text("mine")
    done = triage(
        "reduce", "in.mlir", *QUICK, *picky([weights]), "--force", "--", "--x", cwd=tmp_path
    )
    assert done.returncode == 2 and "out-private/repro.mlir" in done.stderr
    assert (tmp_path / "out-private" / "repro.mlir").read_text() == "mine"


UNSUPPORTED = "h = MatMul(x, w) s = Add(h, b) y = ai.onnx.ml.LinearRegressor(s)"
CRASHING = """y = If(warm) <
  then_branch = net () => (float[1,8] out) {
    h = MatMul(x, w) out = Add(h, b) tags = Constant<value = string[2] {"a", "b"}>()
  }, else_branch = skip () => (float[1,8] same) { same = Identity(b) }>"""


@pytest.mark.parametrize(
    ("nodes", "kind", "is_external"),
    [(UNSUPPORTED, "legalization", True), (CRASHING, "crash", False)],
)
def test_a_model_s_weights_are_nowhere(tmp_path, nodes, kind, is_external):
    markers = Markers(8)
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18, "ai.onnx.ml" : 3]>'
        f"g (bool warm, float[1,40] x) => (float[1,{1 if is_external else 8}] y) {{ {nodes} }}"
    )
    for name, shape in (("w", (40, 8)), ("b", (1, 8))):
        weights = markers.take(shape[0] * 8).reshape(shape)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    last = model.graph.node[-1]
    model.doc_string = model.graph.doc_string = last.doc_string = REMARK
    if is_external:
        last.attribute.append(onnx.helper.make_attribute("coefficients", markers.take(8).tolist()))
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=is_external, size_threshold=100)
    report, printed = reduce(tmp_path, "in.onnx", *QUICK, "--target=cpu")
    assert (report["failure"]["kind"], report["confirmed"]) == (kind, True)
    assert markers.leaks(tmp_path, printed) == {}


def test_a_wrong_result_is_shown_without_the_user_s_inputs(tmp_path):
    markers = Markers(9)
    np.save(tmp_path / "x.npy", markers.take(120).reshape(6, 20))
    np.save(tmp_path / "w.npy", markers.take(20) * 0 + 0.875)
    given = ("--run", "--input=@x.npy", "--input=@w.npy")
    report, printed = reduce(tmp_path, SAMPLES / "wrong-result.mlir", *QUICK, *given)
    assert report["confirmed"] and not report["real_values"] and not report["private_files"]
    assert markers.leaks(tmp_path, printed) == {}


def test_a_run_that_cannot_be_reduced_keeps_its_data_beside_the_bundle(tmp_path):
    markers = Markers(10)
    np.save(tmp_path / "x.npy", markers.take(100))
    np.save(tmp_path / "y.npy", markers.take(100))
    index = iree.runtime.ParameterIndex()
    index.add_buffer("gain", markers.take(100))
    index.create_archive_file(str(tmp_path / "weights.irpa"))
    (tmp_path / "in.mlir").write_text("""
    util.global private @gain = #flow.parameter.named<"model"::"gain"> : tensor<100xf32>
    func.func @main(%x: tensor<100xf32>) -> tensor<100xf32> {
      %gain = util.global.load @gain : tensor<100xf32>
      %y = arith.maximumf %x, %gain : tensor<100xf32>
      return %y : tensor<100xf32>
    }""")
    given = ("--input=@x.npy", "--expected-output=@y.npy", "--parameters=model=weights.irpa")
    report, printed = reduce(tmp_path, "in.mlir", *QUICK, "--run", *given, "--", *CPU)
    assert markers.leaks(tmp_path, printed) == {}
    assert report["confirmed"] and "repro.mlir" in report["files"]
    assert report["private_files"] == ["parameters-0.irpa", "regression-test.mlir", "run.flags"]
    replayed = triage("replay", "out.zip", "--run", "--json", cwd=tmp_path)
    assert json.loads(replayed.stdout)["failure"]["kind"] == "wrong-result"


def test_a_side_file_that_only_the_original_reads_keeps_its_weights_too(tmp_path):
    markers = Markers(11)
    (tmp_path / "in.mlir").write_text(program(markers))
    table = f"dense<{markers.take(20).tolist()}> : tensor<20xf32>"
    (tmp_path / "spec.mlir").write_text(f"module attributes {{my.table = {table}}} {{}}")
    spec = "--iree-codegen-tuning-spec-path=spec.mlir"
    report, printed = reduce(tmp_path, "in.mlir", *QUICK, "--", *CPU, spec)
    assert report["confirmed"] and spec not in report["flags"]
    assert markers.leaks(tmp_path, printed) == {}
