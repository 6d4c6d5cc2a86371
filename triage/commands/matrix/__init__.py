"""Many inputs under many flag sets: `plan` makes the cells, `sweep` fills them in."""
