"""Runs a command in a process of its own, forked from one that has done the imports.

Importing is most of what a short command costs, and the tests run hundreds.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hamsift.cli.main import MODULES, main

TIMEOUT_SECONDS = 600

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [__name__, "psycopg", *(f"hamsift.cli.{module}" for module in MODULES.values())]
)


def run_forked(arguments, stdin, environment):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        for path, text in zip(streams, (stdin or "", "", ""), strict=True):
            path.write_text(text)
        child = _context.Process(target=_command, args=(arguments, environment, streams))
        child.start()
        child.join(TIMEOUT_SECONDS)
        child.kill()
        output, errors = (path.read_text() for path in streams[1:])
    return subprocess.CompletedProcess(arguments, child.exitcode, output, errors)


def _command(arguments, environment, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    sys.stdin = os.fdopen(0, closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["hamsift", *arguments]
    sys.exit(main())
