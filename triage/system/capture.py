"""Bounded capture of a process's output, which can run to tens of gigabytes."""

from collections import deque
from collections.abc import Callable

# Specific enough that names in dumped IR, such as `@mean_squared_error`, do not use up the room.
_MARKERS = (
    b"error:",
    b"ERROR:",
    b"Assertion ",
    b" Failed",
    b"UNREACHABLE",
    b"Bad machine",
    b"Stack dump",
)
_GAP = b"\n[... output left out ...]\n"
_AROUND = 8192

Watch = Callable[[bytes], None]


class Capture:
    """Keeps `limit` bytes each of the start, the end, and the errors in between."""

    def __init__(self, limit: int, watch: Watch | None = None) -> None:
        self._limit, self._watch = limit, watch
        self._head = bytearray()
        self._middle = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._last_dropped = b""

    @property
    def is_watched(self) -> bool:
        return self._watch is not None

    def add(self, chunk: bytes) -> None:
        if self._watch:
            self._watch(chunk)
        if len(self._head) < self._limit:
            self._head += chunk
            return
        # LLVM writes a few bytes at a time; markers are only found in larger pieces.
        if self._tail and len(self._tail[-1]) < _AROUND:
            self._tail[-1] += chunk
        else:
            self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size > self._limit and len(self._tail) > 1:
            self._drop_oldest()

    def text(self) -> str:
        gap = _GAP if self._last_dropped else b""
        return b"".join([self._head, self._middle, gap, *self._tail]).decode(errors="replace")

    def _drop_oldest(self) -> None:
        chunk = self._tail.popleft()
        self._tail_size -= len(chunk)
        onward = chunk + self._tail[0][:_AROUND]
        before = (self._last_dropped or bytes(self._head))[-512:]
        if not self._last_dropped:  # an error may have begun in the last bytes of the start
            self._head += _whole_lines(onward[:_AROUND])
        self._last_dropped = chunk
        window = before + onward
        end = len(before) + len(chunk)
        found = [at for m in _MARKERS if (at := window.find(m, len(before), end + len(m) - 1)) >= 0]
        if found and len(self._middle) < self._limit:
            start = window.rfind(b"\n", 0, min(found)) + 1
            self._middle += _GAP + _whole_lines(window[start : max(found) + _AROUND])


def _whole_lines(text: bytes) -> bytes:
    """Half an error line would be classified as if it were all of it."""
    cut = text.rfind(b"\n") + 1
    is_long_error = len(text) - cut > _AROUND // 2 and any(m in text[cut:] for m in _MARKERS)
    return text[:cut] if cut and not is_long_error else text
