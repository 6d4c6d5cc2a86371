"""A structural model of MLIR in generic form, which has one grammar for every dialect.

`parser.py` reads text into the classes of `model.py`, and `printer.py` writes it back. Types and
attributes stay text, so IR of any release and any dialect can be edited without MLIR's bindings.
"""
