"""Running a program: its inputs, its references, and telling a fault from rounding.

This package needs the extra `[run]`, so nothing imports it until `--run` is given.
"""
