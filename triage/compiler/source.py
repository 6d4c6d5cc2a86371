"""The IR that a case compiles."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INPUT_NAME = "input.mlir"
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Source:
    """Lets callers ignore whether IR is text in memory or a file, which is only ever read."""

    content: str | Path

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def chunks(self) -> Iterator[bytes]:
        """The bytes, a piece at a time: a file may be larger than the memory."""
        if isinstance(self.content, str):
            yield self.content.encode(errors="surrogateescape")
            return
        with self.content.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk

    def start(self) -> bytes:
        """The first megabyte."""
        return next(self.chunks(), b"")[:_CHUNK]

    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return self.content.read_text("utf-8", errors="surrogateescape")

    def digest(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def file_in(self, folder: Path) -> Path:
        """The file itself, or the text written into `folder`."""
        if isinstance(self.content, Path):
            return self.content.absolute()
        (folder / INPUT_NAME).write_bytes(self.content.encode(errors="surrogateescape"))
        return folder / INPUT_NAME
