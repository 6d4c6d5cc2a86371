"""Narrows a failure down to its phase, its dispatch, its pass and its LLVM module."""
