"""The live display, under a clock that the test moves."""

from triage.cli import display
from triage.system.events import Status


def test_running_tasks_are_named_and_a_hang_does_not_raise_the_estimate(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(display.time, "monotonic", lambda: clock[0])
    shown = display._Display()

    def after(seconds, done):
        clock[0] += seconds
        shown.on_event(Status("sweep", done=done, total=4, running=(("a.mlir [O3]", 100.0),)))
        return "\n".join(line.plain for line in shown.__rich__().renderables)

    after(0, done=0)
    assert "about 10 s left" in after(10, done=2)
    assert "about 6 s left" in after(4, done=2)
    hanging = after(500, done=2)
    assert "left" not in hanging and "running 514 s, a.mlir [O3]" in hanging
