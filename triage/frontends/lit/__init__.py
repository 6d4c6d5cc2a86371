"""Reads a file's `// RUN:` lines as LLVM's lit would, and screens them.

`syntax.py` parses one line, `reading.py` makes the test of a whole file, and `screening.py` refuses
what a stranger's test must not do.
"""
