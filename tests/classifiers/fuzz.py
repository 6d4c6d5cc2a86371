"""Feeds damaged logs to the classifiers until the time is up, and names the slowest.

cd tests && python -m classifiers.fuzz --seconds 60
"""

import argparse
import json
import random
import re
import time

from classifiers import examples

from triage.classifiers import Failure, Owner, classify, component, meaning, owner_of

FAILING = [
    *(output for output, _ in examples.KINDS),
    *examples.SEGFAULTS.values(),
    *examples.ASSERTS.values(),
]
WORDS = sorted({word for output in FAILING for word in re.findall(r"\w+ ?|\W", output)})


def damaged(chance):
    text = chance.choice(FAILING)
    for _ in range(chance.randint(1, 5)):
        start = chance.randint(0, len(text))
        end = min(start + chance.choice([0, 1, 5, 20, 200]), len(text))
        new = chance.choice(["", chance.choice(WORDS), chance.choice(FAILING), text[start:end]])
        times = chance.choice([1, 1, 1, 2, 9000 // (len(new) + 1)])
        text = text[:start] + new * times + text[end:]
    return text


def check(text, status):
    failure = classify(text, status)
    if failure is None:
        assert not status
        return
    assert failure.signature.startswith(f"{failure.kind.value}: ")
    assert 0 < len(failure.message) <= 4000
    assert "\n" not in failure.message + failure.signature
    assert meaning(failure) and component(failure, owner_of(failure) or Owner.IREE)
    assert Failure.from_json(json.loads(json.dumps(failure.to_json()))) == failure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first log")
    options = parser.parse_args()
    deadline, seed, slowest = time.monotonic() + options.seconds, options.seed, (0, 0)
    try:
        while time.monotonic() < deadline:
            text, started = damaged(random.Random(seed)), time.process_time()
            check(text, None)
            slowest = max(slowest, (time.process_time() - started, seed))
            seed += 1
    finally:
        print(f"stopped at seed {seed}; the slowest took {slowest[0]:.2f} s (seed {slowest[1]})")


if __name__ == "__main__":
    main()
