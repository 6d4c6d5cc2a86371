"""The ways in which a case can go wrong: one file or folder each, and wrappers for any of them."""
