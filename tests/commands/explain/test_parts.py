"""The parts of `explain` that read text or search, without a compiler."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.commands.explain.bisection import first_wrong
from triage.commands.explain.decisions import swap_decisions
from triage.commands.explain.diff import short_diff
from triage.commands.explain.folder import choose_folder, write_folder
from triage.commands.explain.ir_text import path_to, text_of_op, with_executable_from
from triage.commands.explain.isolation import with_typed_options
from triage.commands.explain.owner import crashes_in_irees_callback
from triage.commands.explain.pass_options import options_in_help
from triage.commands.explain.pass_runs import PassRun, pass_runs, pipeline_of
from triage.commands.explain.patterns import Attempt, read_attempts
from triage.compiler.flags import Flags
from triage.compiler.pass_dumps import PassDump
from triage.errors import TriageError

PROGRAM = """\
module {
  hal.executable private @a {
    hal.executable.variant public @v target(#t) {
      builtin.module {
        func.func @a_1() {
          return
        }
      }
    }
  }
  hal.executable private @a_1 {
  }
  util.func public @main() {
    cf.br ^bb1
  ^bb1:
    util.return
  }
}
"""


def run(name, symbol=None, *, options="", before="", after=""):
    path = ("util.func",) if symbol else ()
    return PassRun(name, name, options, path, symbol, None, before, after)


def dump(name, is_before, ir, anchor="builtin.module", symbol=None):
    return PassDump(name.title(), name, "", anchor, symbol, False, ir, is_before)


@given(
    st.integers(1, 60).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, n - 1))), st.data()
)
def test_bisection_finds_the_first_wrong_position_past_those_that_cannot_be_told(sizes, data):
    count, first = sizes
    untold = data.draw(st.sets(st.integers(0, count - 1))) - {first - 1, first}
    assert first_wrong(-1, count - 1, lambda at: None if at in untold else at >= first) == first


def test_an_op_is_found_by_its_whole_symbol_and_with_its_blocks():
    inside = ("hal.executable", "hal.executable.variant", "builtin.module", "func.func")
    assert path_to(PROGRAM, "func.func", "a_1") == inside
    assert text_of_op(PROGRAM, "hal.executable", "a_1") == "  hal.executable private @a_1 {\n  }\n"
    assert text_of_op(PROGRAM, "util.func", "main").endswith("^bb1:\n    util.return\n  }\n")


def test_only_the_named_executable_is_exchanged():
    other = PROGRAM.replace("return", "trap")
    assert with_executable_from(PROGRAM, other, "a") == PROGRAM.replace("  return", "  trap")


def test_a_pass_that_only_runs_others_is_opened_and_any_other_is_not():
    translate = "iree-hal-translate-all-executables"
    runs = pass_runs(
        [
            dump("inline", True, "0"),
            dump("canonicalize", True, "0", "util.func", "main"),
            dump("canonicalize", False, "1", "util.func", "main"),
            dump("inline", False, "2"),
            dump(translate, True, PROGRAM, "hal.executable", "a"),
            dump("cse", True, PROGRAM),
            dump(translate, False, PROGRAM, "hal.executable", "a"),
            dump("symbol-dce", True, PROGRAM),
        ]
    )
    assert [(each.name, each.changes_ir, each.executable, len(each.path)) for each in runs] == [
        ("inline", True, None, 0),
        ("cse", False, "a", 3),
        ("symbol-dce", False, None, 0),
    ]


def test_a_pipeline_has_the_passes_of_two_functions_once_and_only_readable_options():
    runs = [run("a", "f"), run("b", "f"), run("a", "g"), run("b", "g")]
    runs.append(run("c", options="{path= n=1 target-registry=unknown}"))
    assert pipeline_of(runs) == "builtin.module(util.func(a),util.func(b),c{n=1 })"


def test_a_dump_without_options_gets_those_that_were_typed_unless_they_differ():
    pipeline = "--pass-pipeline=builtin.module(tile-more{a=1},tile{b=2 c=3},cse,twice{d=4},twice)"
    flags = Flags([pipeline, "--bare=e=5", "--plain"])
    dumps = [dump(name, True, "") for name in ("tile", "cse", "twice", "bare", "plain")]
    options = [each.options for each in with_typed_options(dumps, flags)]
    assert options == ["{b=2 c=3}", "", "", "{e=5}", ""]


def test_options_are_read_from_the_help():
    listed = (
        "      --tile-more   - Other\n        --no   - Not this one\n"
        "      --tile   - Tiles\n        --peel   - A switch\n        --level=<value>   - A choice\n"
        "    =thread   - One\n    =subgroup   - Two\n        --size=<int>   - A number\n"
        "      --vectorize   - The next\n        --mask   - Nor this\n"
    )
    expected = {"peel": ["true", "false"], "level": ["thread", "subgroup"], "size": []}
    assert options_in_help(listed, "tile") == expected


def test_decisions_are_swapped_and_each_side_keeps_its_own_syntax():
    old = "op {kept = [1]}\n"
    faulty = run("p", before=old, after="op {kept = [1], pipe = Old, tile = [0, 8], n = 2}\n")
    good = run("p", before=old, after="op2 {kept = [1], pipe = #new.p<X>, tile = [0, 16], n = 2}\n")
    swapped = swap_decisions(faulty, good)
    assert swapped.faulty_ir == faulty.after.replace("8", "16")
    assert swapped.good_ir == good.after.replace("16", "8")
    assert swapped.names == "tile"
    assert swap_decisions(faulty, faulty) is None


def test_attempts_are_named_with_their_namespaces_and_ops():
    start = "[thread t] begins (no breakpoint) Action `apply-pattern pattern: "
    log = (
        f"{start}a::(anonymous namespace)::P<b::Op, (anonymous namespace)::Q> (%0:2 = x.y %1)`\n"
        f'[thread t] completed `apply-pattern`\n{start} ("u.v"() : () -> ())`\n'
    )
    name = "a::(anonymous namespace)::P<b::Op, (anonymous namespace)::Q>"
    assert read_attempts(log) == [Attempt(name, "x.y"), Attempt("", "u.v")]


def test_a_crash_is_irees_if_mlirs_pattern_had_called_back_into_it():
    def stack(*names):
        return "\n".join(
            f" #{n} 0x00007f69b4d2b4b8 {name} A.cpp:0:0" for n, name in enumerate(names)
        )

    callback, runs = "mlir::iree_compiler::shape()", "mlir::iree_compiler::P::runOnOperation()"
    pattern = "(anonymous namespace)::Unroll::matchAndRewrite()"
    assert crashes_in_irees_callback(stack("mlir::width()", callback, pattern, runs))
    assert not crashes_in_irees_callback(stack("mlir::width()", pattern, runs))
    assert not crashes_in_irees_callback(stack("mlir::verify()", runs))


def test_the_diff_ignores_renumbering_and_keeps_the_change_in_a_long_line():
    long = "%1 = x.op {" + "same, " * 200 + "tile = SIZE}"
    rest = "%2 = x.a %1\n%3 = x.b %2\n%4 = x.c %3\n"
    after = long.replace("SIZE", "16") + "\n" + rest.replace("%", "%1")
    removed, added, context = short_diff(long.replace("SIZE", "8") + "\n" + rest, after)
    assert removed.startswith("- %1 = x.op") and removed.endswith("tile = 8}")
    assert added.endswith("tile = 16}") and len(added) < 100
    assert context == "  %12 = x.a %11"


def test_the_folder_replaces_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = choose_folder(None, "dir/model.mlir")
    write_folder(folder, {"old.mlir": "1"}, {"cause": {}})
    assert choose_folder(None, "model.mlir") == folder
    write_folder(folder, {"new.mlir": "2"}, {"cause": {}})
    assert sorted(file.name for file in folder.iterdir()) == ["cause.json", "new.mlir"]
    (folder / "notes.txt").write_text("mine")
    assert choose_folder(None, "model.mlir").name == "model-cause-2"
    with pytest.raises(TriageError, match="did not write"):
        choose_folder(folder, "model.mlir")
