"""Building blocks for reducers: changes to the IR that leave it valid."""
