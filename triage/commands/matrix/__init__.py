"""`triage matrix`: compiles many inputs under many flag sets, which is called a sweep.

A cell is one input under one flag set. A sweep goes through these modules in order:

- `flag_sets.py` reads the user's file of flag sets, and `plan.py` makes the cells.
- `sweep.py` looks each cell up in `cache.py`, under its key from `fingerprints.py`.
- `measure.py` compiles the other cells, here or on a Dask cluster (`cluster.py`, `worker.py`).
- `dispatch_queue.py` has each dispatch of a cell compiled, if that cell failed in code generation.
- `results.py` groups the failures by bug, and `baseline.py` compares with an earlier sweep.
- `reports/` writes the results, and `bundles.py` reduces one cell of each group.
"""
