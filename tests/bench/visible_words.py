"""Compare the words that we take for visible with those that Chromium draws.

    python -m tests.bench.visible_words FOLDER [--every N] [--cache FILE]

Chromium is offline, resolves no name, has every request refused and runs no script of the mail's.
"""

import argparse
import email
import hashlib
import re
import shelve
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from hamsift_filters.message import decode_text
from hamsift_filters.message.markup import read_html
from hamsift_filters.message.normalise import normalise
from tests.peers.chromium import chromium

DRAWN_TEXT = Path(__file__).with_suffix(".js").read_text()
POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-eval'"


def first_html(path):
    for part in email.message_from_bytes(path.read_bytes()).walk():
        if part.get_content_type() == "text/html":
            return decode_text(part.get_payload(decode=True), part.get_content_charset())
    return ""


def drawn_texts(sources, cache):
    with chromium("--host-resolver-rules=MAP * ~NOTFOUND") as browser:
        context = browser.new_context(offline=True, service_workers="block")
        context.route("**/*", lambda route: route.abort())
        page = context.new_page()
        page.set_content(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">')
        for source in sources:
            key = hashlib.sha256((DRAWN_TEXT + source).encode(errors="replace")).hexdigest()
            if key not in cache:
                cache[key] = page.evaluate(DRAWN_TEXT, source)
            yield cache[key]


def words(text):
    return Counter(re.findall(r"\w+", normalise(text, sys.maxsize, set()).casefold()))


def share_missing(these, from_those):
    return (these - from_those).total() / max(these.total(), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="one message a file")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth message")
    parser.add_argument("--cache", help="where to keep Chromium's words between runs")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.iterdir())[:: arguments.every]
    sources = {path.name: html for path in paths if (html := first_html(path))}

    started = time.process_time()
    ours = [read_html(source, set()).text() for source in sources.values()]
    each = (time.process_time() - started) / len(sources)
    print(f"{len(sources):,} HTML parts, read in {each * 1e6:,.0f} µs of CPU each")

    padded, lost = [], []
    with (
        tempfile.TemporaryDirectory() as scratch,
        shelve.open(arguments.cache or f"{scratch}/words") as cache,
    ):
        drawn = list(drawn_texts(sources.values(), cache))
    for name, read, seen in zip(sources, map(words, ours), map(words, drawn), strict=True):
        if share_missing(read, seen) > 0.25:
            padded.append(name)
        if share_missing(seen, read) > 0.5:
            lost.append(name)
    for fault, names in (
        ("over a quarter of our words are not drawn", padded),
        ("most of the drawn words are lost", lost),
    ):
        print(f"{fault}: {len(names)} ({len(names) / len(sources):.2%})", *names)


if __name__ == "__main__":
    main()
