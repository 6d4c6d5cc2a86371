"""One fact about a failure."""

from typing import NamedTuple


class Detail(NamedTuple):
    """A `label` from a fixed few, such as `use` or `function`, and its `text` for people."""

    label: str
    text: str

    def to_json(self) -> dict[str, str]:
        return self._asdict()
