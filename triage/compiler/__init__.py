"""Finds and runs the compiler under test, its importer and its runtime.

Start with `case.py`, which says what one compile needs, and `trial.py`, which classifies one.
"""
