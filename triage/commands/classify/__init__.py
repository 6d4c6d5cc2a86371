"""Classifies saved logs, which may be huge, hold many runs, and come from any machine."""
