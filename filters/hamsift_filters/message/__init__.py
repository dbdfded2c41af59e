"""Bytes to an Excerpt: MIME, HTML and Unicode."""

from hamsift_filters.message.charsets import decode_text
from hamsift_filters.message.excerpt import Attachment, Excerpt, Link
from hamsift_filters.message.fields import header_values
from hamsift_filters.message.forward import Forward, unwrap
from hamsift_filters.message.reader import read_mail, read_mails, read_text

__all__ = [
    "Attachment",
    "Excerpt",
    "Forward",
    "Link",
    "decode_text",
    "header_values",
    "read_mail",
    "read_mails",
    "read_text",
    "unwrap",
]
