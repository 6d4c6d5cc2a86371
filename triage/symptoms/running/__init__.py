"""The symptom of `--run`: a program compiles, and then fails or gives a wrong result.

To follow a verdict, read `runs.py` (each function), `calls.py` (each set of inputs),
`reference_choice.py` (which reference decides), `call_under_test.py` (one comparison) and
`acceptance_criteria.py` (what counts as equal). `recorded_runs.py` judges a reduction's candidates.

This package needs the extra `[run]`, so nothing imports it until `--run` is given.
"""
