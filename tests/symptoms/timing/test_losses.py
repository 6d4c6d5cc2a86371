"""How the times of two builds' dispatches are set against each other."""

import threading

import pytest

from triage.compiler.blame import SourceOp
from triage.compiler.dispatch_list import Dispatch, SourceIndex
from triage.symptoms.timing.losses import DispatchProfile, culprit_among, losses_of
from triage.system.cancellation import Cancellation, Cancelled
from triage.system.timing_lock import timing_lock

INDEX = SourceIndex({str(n): (SourceOp(None, "op", "a.mlir", n),) for n in range(9)})


def profile(seconds, *places):
    """Each place is a kernel's name, the line of its root, and those of its fused ops."""
    dispatches = (Dispatch(n, n, str(root), tuple(map(str, fused))) for n, root, *fused in places)
    return DispatchProfile(tuple(dispatches), seconds, {})


def lines(loss):
    return [op.line for op in loss.source]


def test_the_largest_loss_comes_first_and_not_the_slowest_dispatch():
    own = profile({"pool": 50, "softmax": 20}, ("pool", 1), ("softmax", 2))
    good = profile({"a": 49, "b": 2}, ("a", 1), ("b", 2))
    assert [each.name for each in losses_of(own, good, INDEX)] == ["softmax", "pool"]


def test_what_one_build_fuses_is_compared_with_the_sum_in_the_other():
    own = profile({"matmul": 30}, ("matmul", 1, 2))
    good = profile({"mmt4d": 4, "unpack": 1, "relu": 2}, ("mmt4d", 1), ("unpack", 1), ("relu", 2))
    (loss,) = losses_of(own, good, INDEX)
    assert (loss.lost_seconds, list(loss.good)) == (23, ["mmt4d", "relu", "unpack"])
    assert lines(loss) == [1, 2]


def test_a_kernel_that_every_layer_shares_is_one_loss():
    layers = [("layer", line) for line in (1, 2, 3)]
    own = profile({"layer": 12, "head": 7}, *layers, ("head", 4))
    good = profile({"layer": 3, "head": 1}, *layers, ("head", 4))
    worst = losses_of(own, good, INDEX)[0]
    assert (worst.name, worst.lost_seconds, len(worst.places)) == ("layer", 9, 3)


def test_nothing_is_blamed_for_a_loss_outside_the_dispatches():
    losses = losses_of(profile({"a": 2}, ("a", 1)), profile({"a": 1}, ("a", 1)), INDEX)
    assert culprit_among(losses, 1.2).name == "a"
    assert culprit_among(losses, 100) is None


def test_a_kernel_whose_partner_was_not_recognised_is_not_blamed():
    own = profile({"renamed": 50, "slow": 20}, ("renamed", 1), ("slow", 3))
    good = profile({"old": 50, "slow": 2}, ("old", 2), ("slow", 3))
    assert culprit_among(losses_of(own, good, INDEX), 18).name == "slow"


@pytest.mark.parametrize(
    ("holder_shares", "waiter_shares", "enters"),
    [(False, False, False), (False, True, False), (True, False, False), (True, True, True)],
)
def test_only_work_that_is_not_timed_shares_the_lock(holder_shares, waiter_shares, enters):
    seen = []

    def wait():
        with Cancellation().bound() as scope:
            scope.cancel()  # so that it gives up, where it would otherwise wait
            try:
                with timing_lock(is_shared=waiter_shares):
                    seen.append(True)
            except Cancelled:
                seen.append(False)

    with timing_lock(is_shared=holder_shares):
        thread = threading.Thread(target=wait)
        thread.start()
        thread.join()
    assert seen == [enters]
