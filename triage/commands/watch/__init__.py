"""`triage watch`: runs the user's command under `capture/`, and bundles what IREE got wrong.

`command.py` runs the command. `examination.py` goes through the records, asks `recorded_calls.py`
about the runs, and reduces each distinct failure.
"""
