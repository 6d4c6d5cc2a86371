"""Each form of input must give the case that the clean file and its flags give."""

import tracemalloc
import zipfile
from dataclasses import replace

import pytest
from support import CPU, HIP, write_script

from triage.compiler.case import run_case
from triage.compiler.printing import reprint
from triage.errors import TriageError
from triage.frontends import load, load_case, mlir
from triage.frontends.request import Request
from triage.system import size_limits as limits
from triage.system.process import Limits

IR = """\
func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = math.absf %a : tensor<8xf32>
  return %0 : tensor<8xf32>
}
"""
FLAGS = " ".join(HIP)
DUMP = "// -----// IR Dump After CSE (cse) //----- //\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text(IR)
    return tmp_path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(*args, **kwargs):
    with pytest.raises(TriageError) as error:
        load_case(*args, **kwargs)
    return f"{error.value}\n{error.value.hint}"


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        IR.encode("utf-8-sig"),
        IR.replace("\n", "\r\n").encode("utf-16"),
        IR.replace("\n", "\r").encode(),
        IR.rstrip().encode(),
        IR.replace("  ", "\u00a0\u00a0").encode(),
        b"// caf\xe9\0\n" + IR.encode(),
        f"It fails:\n```mlir\n{IR}```\nwith\n```\nx.mlir:1:1: error: no\n```\n".encode(),
        f"1. Save this:\n   ~~~\n{IR}   ~~~".encode(),
        f"x.mlir:1:1: error: no\n{DUMP}{IR}\nStack dump:\n #0 0x1 main\n".encode(),
        f"```\n{DUMP}{IR}```".replace("\n", "\r\n").encode("utf-16"),
        "".join(f"2025-01-02T03:04:05.6Z {x}\n" for x in f"go\n{DUMP}{IR}".split("\n")).encode(),
    ],
    ids=range(11),
)
def test_file_forms_parse_to_the_same_ir(here, content):
    path = write(here / "ü $x 'q'.mlir.txt", content)
    case = load_case(path.name, HIP)
    assert reprint(case) == reprint(case.with_ir(IR)) is not None
    assert (case.name, case.flags, path.read_bytes()) == (path.name, HIP, content)


def test_lines_keep_their_numbers_and_strings_their_letters(here):
    write(here / "a.md", f'one\r\ntwo\n```mlir\n{IR}// "a\u00a0b"\n```\n')
    assert load_case("a.md", HIP).ir.text() == f'\n\n\n{IR}// "a\u00a0b"\n'


def test_a_clean_model_is_used_in_place_and_not_read_whole(here):
    with (here / "big.mlir").open("w") as file:
        file.writelines([IR, '{-# dialect_resources: { builtin: { w: "0x'])
        file.writelines(["0123456789ABCDEF" * 65536] * 40 + ['" } } #-}\n'])
    tracemalloc.start()
    case = load_case("big.mlir")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert case.ir.path == here / "big.mlir"
    assert peak < 20 << 20


def test_several_dumps_are_ambiguous_until_a_line_is_given(here):
    write(here / "log", DUMP + IR + DUMP + IR.replace("absf", "exp"))
    assert "2 IR dumps, on lines 1, 6\nchoose one by its line, as in log:6" in refusal("log", HIP)
    assert "math.exp" in reprint(load_case("log:6", HIP))
    assert "math.exp" not in reprint(load_case("log:3", HIP))


def test_an_issue_text_gives_both_ir_and_flags(here):
    write(here / "issue.md", f"```mlir\n{IR}```\n```sh\niree-compile x.mlir {FLAGS} -o x\n```\n")
    assert load_case("issue.md").flags == HIP


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (" \r\n".encode("utf-16"), "is empty"),
        (b"// RUN: iree-compile %s\n", "holds only comments"),
        (bytes(range(256)), "binary file"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        (b"PK\x03\x04 and no more", "damaged zip"),
        (b"$ iree-compile m.mlir --x\nerror: no\n", "--command=@bad"),
    ],
)
def test_bad_files(here, content, cause):
    assert cause in refusal(write(here / "bad", content).name)


def test_missing_and_oversized_input(monkeypatch):
    assert "no such file: x.mlir" in refusal("x.mlir")
    assert "no input" in refusal(None)
    monkeypatch.setattr(limits, "IR_BYTES", 64)
    assert "larger than the limit of 64 bytes" in refusal("m.mlir")


def test_the_compilers_own_dumps_need_no_flags(here):
    dumps = ("--iree-hal-dump-executable-files-to=ex", "--dump-compilation-phases-to=phases")
    variant = "--mlir-print-ir-before=iree-hal-configure-target-executable-variants"
    outcome = run_case(load_case("m.mlir", (*HIP, *dumps, variant)), Limits(60), here)
    write(here / "variant.log", outcome.output)
    for pattern, phase in {
        "ex/module_*_0.mlir": "executable-sources",
        "ex/configured_*": "executable-configurations",
        "ex/*_benchmark.mlir": "executable-sources",
        "phases/*.flow.mlir": "flow",
        "variant.log": "executable-sources",
    }.items():
        (path,) = here.glob(pattern)
        case = load_case(path)
        assert case.flags == (f"--compile-from={phase}",)
        assert run_case(case, Limits(60)).succeeded
        assert load_case(path, HIP).flags == HIP


def test_bytecode_is_used_in_place(here):
    case = replace(load_case("m.mlir", ["--emit-bytecode"]), tool="iree-opt")
    run_case(case, Limits(60), here)
    path = (here / "triage-output").rename(here / "m.mlirbc")
    assert load_case(path, HIP).ir.path == path


def test_elided_weights_compile_as_zeros(here):
    weights = "%w = arith.constant dense_resource<__elided__> : tensor<8xf32>\n%0 = arith.addf %w,"
    write(here / "e.mlir", IR.replace("%0 = math.absf", weights).replace("8x", "800x"))
    assert run_case(load_case("e.mlir", HIP), Limits(60)).succeeded


@pytest.mark.parametrize(
    "others", ["", 'dialect_resources: { builtin: { w: "0x04000000" } },\n'], ids=["alone", "last"]
)
@pytest.mark.parametrize("run", ["", "// RUN: iree-opt %s --run-reproducer\n"])
def test_a_reproducer_trailer_becomes_flags(here, others, run):
    trailer = (
        f"{{-#\n{others}external_resources: {{\n mlir_reproducer: {{\n"
        '  pipeline: "builtin.module(canonicalize{ max-iterations=1 },cse)",\n'
        "  disable_threading: true,\n  verify_each: true\n }\n}\n#-}\n"
    )
    case = load_case(write(here / "r.mlir", run + IR + trailer))
    pipeline = "--pass-pipeline=builtin.module(canonicalize{ max-iterations=1 },cse)"
    assert (case.tool, case.flags) == ("iree-opt", (pipeline, "--mlir-disable-threading"))
    assert "mlir_reproducer" not in case.ir.text()
    assert run_case(case, Limits(60)).succeeded
    assert load_case("r.mlir", HIP).tool == "iree-compile"


@pytest.mark.parametrize(
    "lines",
    [
        f"// RUN: iree-compile %s {FLAGS}",
        f"// RUN: not --crash iree-compile {FLAGS} %s -o %t.vmfb 2>&1 | FileCheck %s",
        f"// RUN: iree-compile {HIP[0]} \\\n// RUN:   {HIP[1]} %s -o - | \\\n// RUN: iree-run-module --module=-",
        f"//RUN: iree-compile {FLAGS} < %s\n// RUN: FileCheck %s < %t",
        f"// RUN: cat %s | iree-compile - {FLAGS}",
        f"// RUN: iree-compile repro.mlir {FLAGS} -o /dev/null",
        "// RUN: iree-compile %s @%S/flags.txt",
        f"// RUN: iree-compile %s {FLAGS}\n// RUN: iree-compile %s {FLAGS}",
    ],
)
def test_run_lines(here, lines):
    write(here / "a dir/flags.txt", FLAGS)
    path = write(here / "a dir/t.mlir", f"// Licence\n\n{lines}\n{IR}")
    assert load_case(path).flags == HIP
    assert load_case(path, CPU).flags == CPU


def test_a_run_line_may_name_files_that_a_pass_only_reads(here):
    flag = "--transform-preload-library=transform-library-paths=%p/m.mlir"
    case = load_case(write(here / "t.mlir", f"// RUN: iree-opt %s {flag}\n{IR}"))
    assert case.flags == (flag.replace("%p", str(here)),)


def test_an_iree_opt_run_line(here):
    run = "// RUN: iree-opt --split-input-file %s --pass-pipeline='builtin.module(cse)' | FileCheck %s"
    case = load_case(write(here / "t.mlir", f"{run}\n{IR}"))
    assert case.tool == "iree-opt"
    assert case.flags == ("--split-input-file", "--pass-pipeline=builtin.module(cse)")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("iree-compile %s --iree-load-plugin=a=x.so", "loads a plugin"),
        ("iree-compile %s -load x.so", "loads a plugin"),
        ("iree-compile %s @%S/linker.txt", "runs another program"),
        ("iree-opt %s -p 'builtin.module(iree-util-dump-module{path=%S/x})'", "may write outside"),
        ("iree-compile %s --iree-preprocessing-transform-spec-filename=spec.mlir", "runs another"),
    ],
)
def test_run_lines_that_are_refused(here, lines, cause):
    write(here / "linker.txt", "--iree-llvmcpu-embedded-linker-path=./ld")
    write(here / "spec.mlir", '"iree-hal-\\70reprocess-executables-with-tool"')
    message = refusal(write(here / "t.mlir", f"// RUN: {lines}\n{IR}"))
    assert cause in message
    assert "after `--`" in message


def test_the_user_may_pass_what_a_file_may_not(here):
    flag = "--iree-llvmcpu-embedded-linker-path=./ld"
    assert load_case("m.mlir", [flag]).flags == (flag,)
    assert load_case(None, command=f"iree-compile m.mlir {flag}").flags == (flag,)
    log = f"building\nLD_PRELOAD=x.so iree-compile m.mlir {flag}\nfailed\n"
    assert "runs another program" in refusal(None, command=log)
    case = load_case(None, [flag], command=log)
    assert (case.flags, case.env) == ((flag,), ())


def test_flag_files(here):
    write(here / "outer", f"# the target\r\n{HIP[0]} \\\r\n@inner\r\n".encode("utf-16"))
    write(here / "inner", "--iree-rocm-target 'gfx942' -o out.vmfb")
    assert load_case("m.mlir", ["@outer"]).flags == HIP
    assert "no such flag file: absent" in refusal("m.mlir", ["@absent"])
    assert "names itself" in refusal("m.mlir", ["@" + write(here / "loop", "@loop").name])


@pytest.mark.parametrize(
    "command",
    [
        f"iree-compile m.mlir {FLAGS} -o=x.vmfb",
        f"iree-compile -o x.mlir {FLAGS} m.mlir",
        "iree-compile --iree-hal-target-device hip --iree-rocm-target gfx942 m.mlir",
        f"cat m.mlir | iree-compile - {FLAGS}",
        f"C:\\b\\iree-compile.exe C:\\work\\m.mlir {FLAGS}",
        f"Invoked with:\n iree-compile /gone/iree-compile a dir/m 2.mlir {FLAGS} -o a dir/x.vmfb",
        f"cd 'a dir' && iree-compile m\\ 2.mlir {FLAGS}",
        f"iree-compile $FOLDER/m.mlir {FLAGS}",
        f"iree-compile main$FOLDER.mlir {FLAGS}",
    ],
)
def test_pasted_commands(here, monkeypatch, command):
    monkeypatch.setenv("FOLDER", str(here))
    write(here / "a dir/m 2.mlir", IR)
    write(here / "main$FOLDER.mlir", IR)
    write(here / "command.txt", command.encode("utf-16"))
    for given in (command, "@command.txt"):
        case = load_case(None, command=given)
        assert (case.flags, case.ir.text()) == (HIP, IR)


def test_a_switch_does_not_swallow_the_input():
    case = load_case(None, command="iree-compile -mlir-disable-threading m.mlir")
    assert (case.name, case.flags) == ("m.mlir", ("-mlir-disable-threading",))


def test_a_command_at_the_end_of_a_long_log(here):
    noise = "  %0 = arith.addf %a, %b : f32\n" * 300_000
    write(here / "log", f"{noise}Invoked with:\n iree-compile /x/iree-compile - {FLAGS}\n{noise}")
    assert "give the IR as INPUT" in refusal(None, command="@log")
    assert load_case("m.mlir", ["--x"], command="@log").flags == (*HIP, "--x")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("make all", "holds no iree-compile"),
        ("iree-compile gone.mlir", "no such file: gone.mlir"),
        ("iree-compile m.mlir n.mlir", "2 words that could be the input"),
        ("iree-compile m.mlir $FLAGS", "only a shell can expand"),
        ("iree-compile m.mlir --a\niree-compile m.mlir --b", "2 different commands"),
        ("iree-compile m.mlir --iree-codegen-tuning-spec-path=/gone/s.mlir", "put s.mlir beside"),
    ],
)
def test_commands_that_are_refused(command, cause):
    assert cause in refusal(None, command=command)


def test_a_side_file_from_another_machine_is_found_beside_the_input(here):
    write(here / "w.irpa", "IRPA")
    case = load_case(None, command="iree-compile m.mlir --iree-parameter-import=model=/gone/w.irpa")
    assert case.flags == (f"--iree-parameter-import=model={here}/w.irpa",)


def test_a_commands_own_compiler_and_variables(here, toolchain):
    """The script stands for a second build, and is never run."""
    own = write_script(here / "build/iree-compile", "")
    case = load_case(None, command="A='b c' build/iree-compile m.mlir")
    assert (case.toolchain.compile, case.env) == (own, (("A", "b c"),))
    chosen = load_case(None, command="build/iree-compile m.mlir", compiler=toolchain.compile)
    assert chosen.toolchain == toolchain
    assert load_case(None, command="/gone/iree-compile m.mlir").toolchain == toolchain


SAVED = f"/gone env/iree-compile - {FLAGS} --iree-llvmcpu-embedded-linker-path=/gone/iree-lld"
FOLDERS = {
    "save-temps": {
        "core-input.mlir": IR,
        "core-command-line.txt": SAVED,
        "core-reproducer.mlir": "x",
    },
    "boo": {
        "conv/conv.mlir": IR,
        "conv/compile_command_1f.txt": f"iree-compile '/gone/conv/conv.mlir' {FLAGS} -o x\n",
    },
    "compile-file": {"m2.mlir": IR, "core-command-line.txt": f"iree-compile /gone/m2.mlir {FLAGS}"},
    "one-file": {"a/t.mlir": f"// RUN: iree-compile %s {FLAGS}\n{IR}", "notes.txt": "x"},
}


@pytest.mark.parametrize("files", FOLDERS.values(), ids=FOLDERS)
def test_folders_and_zips(here, files):
    for name, content in files.items():
        write(here / "saved" / name, content)
    zipped(here / "saved.zip", {f"top/{name}": content for name, content in files.items()})
    for given in ("saved", "saved.zip"):
        case = load_case(given)
        assert (case.flags, case.ir.text()[-len(IR) :]) == (HIP, IR)
        assert case.name.startswith(f"{given}/") and case.name.endswith(".mlir")
        assert load_case(given, CPU).flags == CPU


def test_a_compiler_that_came_with_the_folder_is_not_run(here, toolchain):
    write_script(here / "saved/iree-compile", "")
    write(here / "saved/core-input.mlir", IR)
    write(here / "saved/core-command-line.txt", f"./iree-compile - {FLAGS}")
    assert load_case("saved").toolchain == toolchain


def test_ambiguous_folders(here):
    write(here / "n.mlir", IR)
    assert "holds 2 IR files: m.mlir, n.mlir" in refusal(".")
    write(here / "f/f.mlir", IR)
    write(here / "f/compile_command_1.txt", "iree-compile f.mlir --one")
    write(here / "f/compile_command_2.txt", "iree-compile f.mlir --two")
    assert "2 compile commands" in refusal("f")
    assert load_case("f/compile_command_2.txt").flags == ("--two",)


def link():
    member = zipfile.ZipInfo("m.mlir")
    member.external_attr = 0o120777 << 16
    return member


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("../m.mlir", "would land outside"),
        ("a\\..\\..\\m.mlir", "would land outside"),
        ("/m.mlir", "would land outside"),
        (link(), "is a link"),
        ("a/" * 40 + "m.mlir", "folders deep"),
    ],
)
def test_zips_that_reach_outside(here, member, cause):
    assert cause in refusal(zipped(here / "a.zip", {member: IR}))


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("ARCHIVE_FILES", "limit of 1 files"),
        ("ARCHIVE_BYTES", "limit of 1 bytes"),
        ("ARCHIVE_RATIO_EXEMPT_BYTES", "200 times its own size"),
    ],
)
def test_zips_that_expand_too_far(here, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 1)
    assert cause in refusal(zipped(here / "a.zip", {"m.mlir": IR + " " * 10**6, "b": ""}))


def test_a_front_end_is_one_function_in_the_list(here, monkeypatch):
    def each_chip(request):
        if not request.input.file.name.endswith(".chips"):
            return []
        (case,) = mlir.cases(request)
        return [case.adding(f"--iree-rocm-target={chip}") for chip in ("gfx90a", "gfx1100")]

    monkeypatch.setattr(load, "FRONT_ENDS", [*load.FRONT_ENDS[:-1], each_chip, mlir.cases])
    write(here / "m.chips", IR)
    for request in (
        Request("m.chips", HIP),
        Request(None, command=f"iree-compile m.chips {FLAGS}"),
    ):
        chips = [case.flags.value("iree-rocm-target") for case in load.load_cases(request)]
        assert chips == ["gfx90a", "gfx1100"]
    assert load_case("m.mlir", HIP).flags == HIP
    with pytest.raises(TriageError, match="holds 2 cases"):
        load_case("m.chips", HIP)
