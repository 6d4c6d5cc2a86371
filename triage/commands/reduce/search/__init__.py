"""One driver that searches with the reducers' edits for the smallest failing program."""
