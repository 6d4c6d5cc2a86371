"""`triage bisect`: finds the flag or release behind a failure, and the flags that avoid it.

Start at `flag_search.py` for flags, and at `version_search.py` for releases. Both compile through
the `TrialCache` of `trials.py`. The two search algorithms, `subsets.py` and `boundaries.py`, run
nothing themselves.
"""
