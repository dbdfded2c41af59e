import asyncio
import re
import ssl

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from hamsift.core.content import tagging
from hamsift.core.message import Inlet
from hamsift.core.verdict import Action, Verdict
from hamsift.inlets.shared.admission import Admission
from hamsift.inlets.shared.intake import Intake
from hamsift.inlets.smtp.input import Input
from hamsift.outlets import stuffing
from hamsift.settings.schema import Limits

contents = st.lists(st.sampled_from([b".", b"\r\n", b"\r", b"\n", b"a"])).map(
    lambda atoms: b"".join(atoms) + b"\r\n"
)
SHADOWED = Verdict(
    id="1", at=0, label="ham", junk=False, action=Action.PASS, score=0, threshold=0, shadowed=True
)


def read(wire, step):
    async def trickle():
        reader = asyncio.StreamReader()
        intake = Intake(Admission(Limits(), print), Inlet.SMTP)
        client = Input(reader)
        reading = asyncio.create_task(client.read_content(intake, lambda: None))
        for start in range(0, len(wire), step):
            reader.feed_data(wire[start : start + step])
            await asyncio.sleep(0)
        reader.feed_eof()
        await reading
        return intake.content, client.unread + await reader.read()

    return asyncio.run(trickle())


@given(contents, st.integers(1, 9))
def test_content_is_the_same_however_it_is_split(content, step):
    stuffed = (b"\r\n" + content).replace(b"\r\n.", b"\r\n..")[2:]
    assert read(stuffed + b".\r\nQUIT\r\n", step) == (content, b"QUIT\r\n")


@settings(max_examples=400)
@given(contents, st.integers(1, 9))
def test_relaying_changes_only_the_line_end_before_a_smuggled_dot(content, chunk_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagging, "CHUNK_BYTES", chunk_bytes)
        patch.setattr(stuffing, "WRITE_BYTES", chunk_bytes)
        wire = b"".join(stuffing.on_the_wire(tagging.tagged(content, SHADOWED)))
    assert not re.search(rb"[\r\n]\.[\r\n]", wire[:-3])
    expected = re.sub(rb"(\r|(?<!\r)\n)\.(?=[\r\n])", b"\r\n.", content)
    assert read(wire, 1000) == (b"X-Hamsift-Id: 1\r\n" + expected, b"")


def test_plain_text_behind_starttls_is_no_command_inside_tls(site):
    authority, context = trustme.CA(), ssl.create_default_context()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(site.folder / "tls.pem")
    authority.configure_trust(context)
    client = site.set({"smtp.tls_certificate": "tls.pem"}).start().smtp()
    client.send("STARTTLS\r\nVRFY a@x\r\n")
    assert client.getreply()[0] == 220
    client.sock, client.file = context.wrap_socket(client.sock, server_hostname="127.0.0.1"), None
    assert client.ehlo()[0] == 250
    client.close()


NAMES = [b"X-Hamsift-Id", b"x-hamsift-id \t", b":", b"\r\n", b"\r", b"\n", b"a", b"a" * 1020]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*NAMES, b"\nX-Hamsift-Id:"])).map(b"".join), st.integers(1, 30))
def test_forged_names_are_found_wherever_the_header_is_cut(raw, chunk_bytes):
    end = re.search(rb"(?:\A|(?<=\n))\r?\n|\Z", raw).start()
    head = re.sub(rb"(?i)(?<![^\r\n])(x-)(?=hamsift-id[ \t]*:)", rb"\1Original-", raw[:end])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagging, "CHUNK_BYTES", chunk_bytes)
        assert b"".join(tagging.tagged(raw, SHADOWED)) == b"X-Hamsift-Id: 1\r\n" + head + raw[end:]


@pytest.mark.parametrize("unit", [b"\n.", b"x", b"\rX-Hamsift-Id:", b" "])
@pytest.mark.parametrize("start", [b"X-Hamsift-Id", b"A: b\r\n\r\n"])
def test_no_shape_of_message_is_relayed_in_one_piece(start, unit):
    raw = start + unit * (3 * 2**20 // len(unit)) + b":\r\n"
    blocks = list(stuffing.on_the_wire(tagging.tagged(raw, SHADOWED)))
    assert max(map(len, blocks)) < 2**20
    assert not re.search(rb"[\r\n]X-Hamsift-Id *:", b"".join(blocks).partition(b"\r\n\r\n")[0])


@given(contents, contents)
def test_what_is_pipelined_behind_the_content_is_left_as_it_came(content, behind):
    stuffed = (b"\r\n" + content).replace(b"\r\n.", b"\r\n..")[2:]
    assert read(stuffed + b".\r\n" + behind, 10_000) == (content, behind)
