"""Take apart a report sent by mail: the messages attached to it, and its own text."""

import io

import msgspec
import olefile

from hamsift_filters.message.body import Body
from hamsift_filters.message.charsets import decode_text
from hamsift_filters.message.fields import top_header
from hamsift_filters.message.marks import TOO_TANGLED
from hamsift_filters.message.mime import MAX_PARTS, Kind, Part, Splitter, content_fields, root_part
from hamsift_filters.message.saved import open_saved

MAX_MESSAGES = 1000
MAX_TEXT_CHARS = 256 * 1024

_HEADER_TYPES = ("text/rfc822-headers", "message/global-headers")
_OPENING_BYTES = 64 * 1024

# An Outlook .msg file names its properties by these tags and types.
_TRANSPORT_HEADERS, _MESSAGE_ID = "007D", "1035"
_OUTLOOK_STRING_TYPES = {"001F": "utf-16le", "001E": "utf-8"}


class Forward(msgspec.Struct, frozen=True, gc=False):
    messages: tuple[bytes, ...]
    """These are the outermost attached messages. Any nested in them stay inside them."""
    headers: tuple[bytes, ...]
    """These headers of attached messages came without their bodies."""
    outlook_headers: tuple[bytes, ...]
    """Each attached .msg file has its header here, which is empty if it could not be read."""
    text: str
    """This is the wrapper's own text, with its line breaks."""
    complete: bool
    """A forward is incomplete if a limit cut its messages or its text short."""


def unwrap(raw: bytes | bytearray) -> Forward:
    """Separate a mail's own text from the messages attached to it. No bytes make this raise."""
    marks: set[str] = set()
    root = root_part(raw, marks)
    parts = Splitter(marks, MAX_MESSAGES + MAX_PARTS).leaves(root, open_messages=False)
    messages, headers, outlook_files, own = [], [], [], []
    for part in parts:
        if part.content_type in _HEADER_TYPES:
            headers.append(part)
        elif part.kind is Kind.MESSAGE or _holds_mail(part):
            messages.append(part)
        elif part.content_type == "application/vnd.ms-outlook" or part.extension() == "msg":
            outlook_files.append(part)
        else:
            own.append(part)
    body = Body(own, marks)
    body.read()
    text = "\n".join(body.texts).replace("\0", "")
    return Forward(
        _opened(messages),
        _opened(headers),
        tuple(map(_outlook_header, _contents(outlook_files))),
        text[:MAX_TEXT_CHARS],
        TOO_TANGLED not in marks
        and len(parts) - len(own) <= MAX_MESSAGES
        and len(text) <= MAX_TEXT_CHARS,
    )


def _holds_mail(part: Part) -> bool:
    """A saved message may have any name and type."""
    if part.kind is Kind.TEXT and not part.filename:
        return False
    opening = open_saved(part.content(_OPENING_BYTES, set())).raw
    fields = content_fields(top_header(opening, set())[0])
    return "from" in fields and ("message-id" in fields or "received" in fields or "date" in fields)


def _contents(parts: list[Part]) -> tuple[bytes, ...]:
    return tuple(filter(bytes.strip, map(Part.whole_content, parts[:MAX_MESSAGES])))


def _opened(parts: list[Part]) -> tuple[bytes, ...]:
    return tuple(open_saved(file).raw for file in _contents(parts))


def _outlook_header(file: bytes) -> bytes:
    """Give the header in an Outlook .msg file (MS-OXMSG), or nothing if none can be read."""
    try:
        with olefile.OleFileIO(io.BytesIO(file)) as storage:
            header = _outlook_property(storage, _TRANSPORT_HEADERS, len(file))
            message_id = _outlook_property(storage, _MESSAGE_ID, len(file))
    # On a damaged file, olefile raises errors of many kinds.
    except Exception:
        return b""
    # Exchange may start with a line that names itself.
    fields = header.partition("\n")[2] if header.startswith("Microsoft Mail") else header
    return (fields or (message_id and f"Message-ID: {message_id}")).encode()


def _outlook_property(storage: olefile.OleFileIO, tag: str, file_size: int) -> str:
    for kind, charset in _OUTLOOK_STRING_TYPES.items():
        name = f"__substg1.0_{tag}{kind}"
        if storage.exists(name) and storage.get_size(name) < file_size:
            return decode_text(storage.openstream(name).read(), charset).strip("\0\r\n ")
    return ""
