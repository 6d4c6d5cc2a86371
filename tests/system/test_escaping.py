import errno

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from triage.system.escaping import code_block, code_span, printable
from triage.system.storage import write_whole

hostile = st.lists(
    st.sampled_from(
        ["`", "```", "~~~", "\n", "\r", "<b>", "[a](b)", "\x1b]0;", "\x9b", " ", "#", "x"]
    )
).map("".join)


@given(hostile)
def test_nothing_escapes_a_code_block_or_span(text):
    assert [token.type for token in MarkdownIt().parse(code_block(text))] == ["fence"]
    inline = MarkdownIt().parseInline(code_span(text))[0]
    assert [token.type for token in inline.children] == ["code_inline"]


@given(hostile | st.text())
def test_no_control_character_reaches_the_terminal(text):
    assert not any(
        (ord(c) < 32 and c not in "\n\t") or 0x7F <= ord(c) < 0xA0 for c in printable(text)
    )


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    def half_written():
        yield b"ne"
        raise OSError(errno.ENOSPC, "No space left on device")

    write_whole(tmp_path / "best", "old")
    with pytest.raises(OSError):
        write_whole(tmp_path / "best", half_written())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
