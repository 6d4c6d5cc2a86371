"""Pure functions of tensors: how far rounding can move them, and whether two of them agree.

This package needs the extra `[run]`, so nothing imports it until `--run` is given.
"""
