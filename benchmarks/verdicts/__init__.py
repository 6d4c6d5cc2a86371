"""A two-sided benchmark of `triage check --run`: seeded faults, and right results.

Run `python -m benchmarks.verdicts --help` in the repository's root.

`build` fills a cache. It exports each of `programs/` through one of `front_ends/`, compiles it
(`iree_tools`), seeds `faults`, measures them (`sizes`), and stores `cases`. `judge` gives the cases
to the three `judges`, and `scoring` counts their outcomes. `triage` is driven only through its
command line, and is never imported.
"""
