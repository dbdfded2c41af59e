"""Benchmarks, in a private network namespace. docs/internals/benchmarks.md explains each.

make bench ARGS="trec07p/index --recent FOLDER --texts sms/index"
"""

import argparse
import os
import socket
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.bench import commands, costly, faults, large, queue, scale, smtp
from tests.bench.corpus import Corpus

ON_MAIL = {"commands": commands.measure, "smtp": smtp.measure}
LONG = {"memory": scale.memory, "million": scale.million, "stalls": smtp.stalls}
NAMES = [*ON_MAIL, *LONG, "queue", "faults", "large", "costly"]


def isolate():
    """Rspamd reaches for the network if it can, so run again where there is only loopback."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    if os.geteuid() != 0:
        sys.exit("The benchmarks need root, for a private network namespace.")
    script = 'ip link set lo up && exec "$@"'
    again = [sys.executable, "-m", "tests.bench", *sys.argv[1:]]
    os.execvp("unshare", ["unshare", "-nm", "sh", "-c", script, "sh", *again])


def main():
    parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
    parser.add_argument("index", type=Path, help="a TREC-style index of real mail")
    parser.add_argument("--recent", type=Path, help="a folder of recent mail, one message a file")
    parser.add_argument("--texts", type=Path, help="an index of short texts, for the queue")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--messages", type=int, default=Corpus.sent, help="in each run by SMTP")
    parser.add_argument("--rounds", type=int, default=Corpus.rounds)
    args = parser.parse_args()
    isolate()
    corpora = [Corpus.from_index(args.index)]
    if args.recent:
        corpora.append(Corpus.from_folder(args.recent))
    corpora = [replace(each, sent=args.messages, rounds=args.rounds) for each in corpora]
    runs = [
        (name, measure, corpus)
        for corpus in corpora
        for name, measure in (ON_MAIL | LONG).items()
        if name in ON_MAIL or corpus is corpora[0] or args.only != NAMES
    ]
    if args.texts:
        runs.append(("queue", queue.measure, Corpus.from_index(args.texts)))
    runs += [
        (each.__name__.rpartition(".")[2], each.measure, None) for each in (faults, large, costly)
    ]
    for name, measure, corpus in runs:
        if name in args.only:
            print(f"\n{name}: {corpus or 'made-up mail'}", flush=True)
            with tempfile.TemporaryDirectory(prefix="bench") as folder:
                measure(corpus, Path(folder))


main()
