"""Runs a test in the form of LLVM's lit, which is the form of IREE's own tests.

`script.py` holds the `// RUN:` lines as data, `running.py` carries them out without a shell, and
`trial.py` says what their result means. `frontends/lit/` reads them from a file.
"""
