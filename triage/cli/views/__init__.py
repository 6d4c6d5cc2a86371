"""How each command's result looks on a terminal."""
