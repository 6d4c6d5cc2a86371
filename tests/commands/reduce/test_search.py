"""The search with a judge that reads the text, so that it runs in milliseconds."""

import random
import re
import time

import pytest

from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.driver import _CHANCES, Search
from triage.commands.reduce.search.policy import Policy
from triage.ir.parser import parse
from triage.reducers import REDUCERS
from triage.reducers.edit import Batch, Context, Reducer, edit
from triage.system.cancellation import OutOfTime
from triage.system.events import listening

T = "tensor<8x100xf32>"


def program(length, marked):
    """A chain with skip connections. `marked` maps positions to the names of ops there."""
    lines = [f'%0 = "math.sin"(%arg0) : ({T}) -> {T}']
    for i in range(1, length):
        name = marked.get(i, "arith.addf")
        lines.append(f'%{i} = "{name}"(%{i - 1}, %{max(i - 3, 0)}) : ({T}, {T}) -> {T}')
    body = "\n".join([*lines, f'"func.return"(%{length - 1}) : ({T}) -> ()'])
    function = f'"func.func"() <{{function_type = ({T}) -> {T}, sym_name = "model"}}> ({{\n^bb0(%arg0: {T}):\n{body}\n}}) : () -> ()'
    return Candidate(parse(f'"builtin.module"() ({{\n{function}\n}}) : () -> ()'))


def reduce(start, fails, jobs=1, reducers=REDUCERS, time_limit=None, progress=None, rewrite=True):
    asked, accepted = [], []

    def on_answer(step, is_accepted):
        if is_accepted:
            accepted.append(step.candidate)

    def judge(candidate):
        asked.append(candidate.text)
        if jobs > 1:
            time.sleep(random.random() / 500)  # answers come in any order
        return fails(candidate.text)

    progress = progress or Progress(time_limit)
    policy = Policy(
        reducers, Context(may_rewrite=rewrite), lambda module, flag: None, progress.count_error
    )
    best = Search(policy, judge, jobs, progress).run(start, on_answer)
    return best, asked, accepted


def needs_both(text):
    sizes = [
        int(part.split("x")[0]) for part in text.split("x")[1:] if part.split("x")[0].isdigit()
    ]
    sizes += [int(part.split("x")[0]) for part in text.split("tensor<")[1:] if part[0].isdigit()]
    return "arith.divf" in text and "arith.remf" in text and max(sizes, default=0) >= 37


START = program(40, {11: "arith.divf", 29: "arith.remf"})


def test_it_finds_the_smallest_program_and_size():
    best, _, _ = reduce(START, needs_both)
    assert best.ops == 5
    assert set(re.findall(r"tensor<(\d+)x", best.text)) == {"37"} and '"f"' in best.text


def test_each_accepted_candidate_is_smaller_and_no_text_is_tried_twice():
    _, asked, accepted = reduce(START, needs_both)
    sizes = [each.size for each in [START, *accepted]]
    assert sizes == sorted(set(sizes), reverse=True)
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize("jobs", [2, 3, 8])
def test_the_path_does_not_depend_on_the_jobs(jobs):
    alone, together = (reduce(START, needs_both, n)[2] for n in (1, jobs))
    assert [each.text for each in together] == [each.text for each in alone]


def test_reducing_the_result_again_changes_nothing():
    best = reduce(START, needs_both)[0]
    assert reduce(Candidate(parse(best.text)), needs_both)[2] == []


def test_ten_times_the_ops_cost_under_three_times_the_trials():
    def trials(length):
        start = program(length, {length // 3: "arith.divf"})
        return len(reduce(start, lambda text: "arith.divf" in text)[1])

    assert trials(600) < 3 * trials(60)


def test_the_time_limit_stops_it():
    with pytest.raises(OutOfTime):
        reduce(START, needs_both, time_limit=0)


def test_an_edit_that_meets_an_unexpected_form_is_skipped_and_counted(monkeypatch):
    def stumble(draft, op):
        raise IndexError

    broken = Reducer("broken", lambda module, context: [edit(stumble, module.root)])
    with pytest.raises(IndexError):
        reduce(START, needs_both, reducers=[broken])

    monkeypatch.delenv("TRIAGE_DEBUG")
    progress, notes = Progress(), []
    with listening(notes.append):
        assert (
            reduce(START, needs_both, reducers=[broken, *REDUCERS], progress=progress)[0].ops == 5
        )
    assert list(progress.errors) == ["broken"] and progress.errors["broken"] > 1
    assert sum("the reducer broken failed" in str(note) for note in notes) == 1


def test_an_edit_that_loses_a_needed_op_waits_but_is_tried_in_the_end():
    def delete(draft, *ops):
        for op in ops:
            op.erase()

    def propose(module, context):
        ops = {op.name: op for op in module.walk()}
        groups = (["x.open"], ["x.open", "x.close"], ["x.spare"])
        return [edit(delete, *map(ops.get, names)) for names in groups if names[0] in ops]

    def is_balanced(text):
        return ("open" in text) == ("close" in text)

    body = "".join(f'"x.{name}"() : () -> ()\n' for name in ("open", "close", "spare"))
    start = Candidate(parse(f'"builtin.module"() ({{\n{body}}}) : () -> ()'))
    reducer = Reducer("groups", propose, Batch.ALTERNATIVES, removes=True)
    accepted = reduce(start, is_balanced, reducers=[reducer])[2]
    assert [re.findall(r"x\.(\w+)", each.text) for each in accepted] == [["open", "close"], []]


@pytest.mark.parametrize(("rewrite", "tries"), [(False, 1), (True, 2)])
def test_only_a_search_that_rewrites_tries_a_needed_op_again(rewrite, tries):
    def bypass(draft, op):
        op.results[0].replace_uses(op.operands[0])

    def propose(module, context):
        return [edit(bypass, op) for op in module.walk() if op.name.startswith("arith.")]

    start = program(3, {1: "arith.divf"})
    reducers = [Reducer("bypass", propose, Batch.ALTERNATIVES)]
    best, asked, _ = reduce(start, lambda text: "divf" in text, reducers=reducers, rewrite=rewrite)
    assert "divf" in best.text and "addf" not in best.text
    assert sum("divf" not in text for text in asked) == tries


def test_each_measured_chance_names_a_reducer():
    assert _CHANCES.keys() <= {reducer.name for reducer in REDUCERS}


def test_removing_what_proved_needed_is_a_long_shot():
    steps = []
    policy = Policy(REDUCERS, Context(may_rewrite=True), lambda module, flag: None, print)
    search = Search(policy, lambda candidate: needs_both(candidate.text), 1, Progress())
    search.run(START, lambda step, accepted: steps.append((step.is_a_long_shot, accepted)))
    long_shots = [accepted for is_a_long_shot, accepted in steps if is_a_long_shot]
    assert long_shots and not any(long_shots)
