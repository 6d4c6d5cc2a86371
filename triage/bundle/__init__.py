"""The bundle that `reduce` writes and `replay` reads: its files, its report and its privacy."""
