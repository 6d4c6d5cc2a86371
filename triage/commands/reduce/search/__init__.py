"""The search for the smallest failing program.

`policy.py` chooses the next edit, `driver.py` runs the trials, and `candidate.py` says which of two
programs is smaller.
"""
