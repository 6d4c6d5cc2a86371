"""Writes a number with its noun."""


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, such as `1 cell` or `2 dispatches`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number} {noun}es" if noun.endswith("ch") else f"{number} {noun}s"
