"""`triage explain`: finds the pass, and the pattern in it, that made the IR wrong.

Start with `steps.py`, which lists what is done, and `cause.py`, which has the result.
"""
