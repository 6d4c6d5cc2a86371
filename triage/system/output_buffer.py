"""Keeps the useful parts of a process's output, which can run to tens of gigabytes."""

from collections import deque
from collections.abc import Callable

# Specific enough that names in dumped IR, such as `@mean_squared_error`, do not use up the room.
_ERROR_MARKERS = (
    b"error:",
    b"ERROR:",
    b"Assertion ",
    b" Failed",
    b"UNREACHABLE",
    b"Bad machine",
    b"Stack dump",
)
_GAP = b"\n[... output left out ...]\n"
# How much is kept after an error marker: room for the message and its notes.
_CONTEXT_BYTES = 8192
# How far before a chunk to look for the start of a line, which holds the error's location.
_LINE_START_BYTES = 512

# A function that is given all of the output, chunk by chunk, as it arrives.
Watch = Callable[[bytes], None]


class OutputBuffer:
    """Keeps `limit` bytes each of the head of the output, its tail, and the errors in between.

    The tail is a queue of chunks. Each chunk that falls out of it is searched for error markers,
    and the lines around a marker are kept. So an error survives even in the middle of a huge IR
    dump.
    """

    def __init__(self, limit: int, watch: Watch | None = None) -> None:
        self._limit, self._watch = limit, watch
        self._head = bytearray()
        self._errors = bytearray()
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
        if self._tail and len(self._tail[-1]) < _CONTEXT_BYTES:
            self._tail[-1] += chunk
        else:
            self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size > self._limit and len(self._tail) > 1:
            self._drop_oldest()

    def text(self) -> str:
        gap = _GAP if self._last_dropped else b""
        return b"".join([self._head, self._errors, gap, *self._tail]).decode(errors="replace")

    def _drop_oldest(self) -> None:
        """Remove the oldest chunk of the tail, but keep any error that it holds."""
        chunk = self._tail.popleft()
        self._tail_size -= len(chunk)
        with_following = chunk + self._tail[0][:_CONTEXT_BYTES]
        preceding = (self._last_dropped or bytes(self._head))[-_LINE_START_BYTES:]
        if not self._last_dropped:  # an error may have begun in the last bytes of the head
            self._head += _whole_lines(with_following[:_CONTEXT_BYTES])
        self._last_dropped = chunk
        window = preceding + with_following
        # Only a marker that starts in this chunk counts, so that none is kept twice.
        first, end = len(preceding), len(preceding) + len(chunk)
        positions = [window.find(marker, first, end + len(marker) - 1) for marker in _ERROR_MARKERS]
        found = [position for position in positions if position >= 0]
        if found and len(self._errors) < self._limit:
            start = window.rfind(b"\n", 0, min(found)) + 1
            self._errors += _GAP + _whole_lines(window[start : max(found) + _CONTEXT_BYTES])


def has_gap(output: str) -> bool:
    """Whether part of this output was left out."""
    return _GAP.decode() in output


def _whole_lines(text: bytes) -> bytes:
    """Drop an unfinished last line, which would be classified as if it were complete.

    An error line that is long already is kept, since dropping it would lose the error.
    """
    cut = text.rfind(b"\n") + 1
    is_long_error = len(text) - cut > _CONTEXT_BYTES // 2 and any(
        m in text[cut:] for m in _ERROR_MARKERS
    )
    return text[:cut] if cut and not is_long_error else text
