"""The symptom of `--run --slower`: generated code takes longer than that of the good side.

To follow a verdict, read `slow_run.py` (one trial), `timed_build.py` (one side, ready to be timed)
and `comparison.py` (when a ratio is clear). `dispatch_times.py` times each dispatch of one side,
and `losses.py` sets those of the two sides against each other.

This package needs the extra `[run]`, so nothing imports it until `--run` is given.
"""
