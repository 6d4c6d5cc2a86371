"""Writes a short time in the unit that suits it."""


def duration(seconds: float) -> str:
    """Three digits and a unit, as in `29.9 ms`."""
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if abs(seconds) < 999.5 * size:
            return f"{round(seconds / size, 2):.3g} {unit}"
    return f"{seconds:.3g} s" if abs(seconds) < 999.5 else f"{seconds:.0f} s"
