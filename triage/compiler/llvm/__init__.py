"""Looks inside the LLVM that the compiler runs, and hands its module to LLVM's own tools."""
