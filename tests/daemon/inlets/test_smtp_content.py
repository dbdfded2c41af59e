import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamsift.content import tagging
from hamsift.domain.decision import Action, Decision
from hamsift.inlets.shared.admission import Admission, Allowance
from hamsift.inlets.smtp.content import read_content
from hamsift.outlets.relay import _on_the_wire
from hamsift.settings.schema import Limits

contents = st.lists(st.sampled_from([b".", b"\r\n", b"\r", b"\n", b"a"])).map(
    lambda atoms: b"".join(atoms) + b"\r\n"
)
SHADOWED = Decision(
    id="1", at=0, label="ham", junk=False, action=Action.PASS, score=0, threshold=0, shadowed=True
)


def read(wire, step):
    async def trickle():
        reader = asyncio.StreamReader()
        reading = asyncio.create_task(
            read_content(reader, 10**6, Allowance(Admission(Limits())), lambda: None)
        )
        for start in range(0, len(wire), step):
            reader.feed_data(wire[start : start + step])
            await asyncio.sleep(0)
        reader.feed_eof()
        return await reading, await reader.read()

    return asyncio.run(trickle())


@given(contents, st.integers(1, 9))
def test_content_is_the_same_however_it_is_split(content, step):
    stuffed = (b"\r\n" + content).replace(b"\r\n.", b"\r\n..")[2:]
    assert read(stuffed + b".\r\nQUIT\r\n", step) == (content, b"QUIT\r\n")


@given(contents, st.integers(0, 6))
def test_relaying_changes_only_the_line_end_before_a_smuggled_dot(content, chunk_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagging, "CHUNK_BYTES", chunk_bytes)
        wire = b"".join(_on_the_wire(tagging.tagged(content, SHADOWED)))
    assert not re.search(rb"[\r\n]\.[\r\n]", wire[:-3])
    expected = re.sub(rb"(\r|(?<!\r)\n)\.(?=[\r\n])", b"\r\n.", content)
    assert read(wire, 1000) == (b"X-Hamsift-Id: 1\r\n" + expected, b"")
