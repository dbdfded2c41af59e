"""`hamsift label` in a real pseudo-terminal, and comments whose authors give their labels away."""

import csv
import os
import pty
import random
import re
import select
import signal
import string
import subprocess
import termios

from tests.support.mail import text
from tests.support.site import HAMSIFT, TIMEOUT_SECONDS

PROMPT = "[q]uit > "


class Terminal:
    def __init__(self, site, *arguments):
        self.keys, self.device = pty.openpty()
        self.process = subprocess.Popen(
            [HAMSIFT, "label", *map(str, arguments)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
            env=site.environment(),
            # A suite that runs in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.read(PROMPT)

    def read(self, until):
        shown = b""
        while until.encode() not in shown:
            assert select.select([self.keys], [], [], TIMEOUT_SECONDS)[0], shown
            shown += os.read(self.keys, 65536)
            assert b"Traceback" not in shown, shown
        self.screen = shown.decode()
        return self.screen

    def press(self, key, until=PROMPT):
        os.write(self.keys, key.encode())
        return self.read(until)

    @property
    def message(self):
        return re.findall(r"^\| .*", self.screen, re.MULTILINE)

    @property
    def right_key(self):
        return "s" if re.search("Author: (spam|deals4u)", self.screen) else "h"

    def has_ended_well(self):
        is_restored = self.process.wait(TIMEOUT_SECONDS) == 0
        return is_restored and bool(termios.tcgetattr(self.device)[3] & termios.ECHO)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)
        os.close(self.device)


def comment(label, seed):
    """Made-up words keep the comments from being near-copies."""
    chance = random.Random(f"{label} {seed}")
    own = ("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5))
    return f"{text(label, seed, 6)} {' '.join(own)}"


def write_table(path, seeds):
    with path.open("w", newline="") as file:
        rows = [(comment(label, n), f"{label}{n}") for n in seeds for label in ("spam", "ham")]
        csv.writer(file).writerows([("text", "author"), *rows])
    return path
