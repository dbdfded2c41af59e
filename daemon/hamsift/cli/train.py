"""`hamsift train` imports mailboxes, tables or a whole server as lessons."""

import re
import shlex
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from tqdm import tqdm

from hamsift.cli import flags
from hamsift.cli.importing import FirstLabels, ImportSource, T, interleaved, spooled
from hamsift.cli.inputs import content_of, reference_to_stored, warn_of
from hamsift.cli.labelled import (
    add_labelled_sources,
    labelled_paths,
    open_rows,
    refuse_tables,
    wants_rows,
    warn_of_rows,
)
from hamsift.cli.output import expectation, print_table, printable, readiness, warn
from hamsift.core.content.bulk import read_each
from hamsift.core.ids import DAY
from hamsift.core.message import Envelope
from hamsift.core.report import Outcome, Reason, Reference, Report, Source
from hamsift.features import new_learner
from hamsift.imports.runs import Run
from hamsift.quality.threshold import hold_out, lacks_held_out_scores
from hamsift.senders.outgoing import SentMail, sent_mail
from hamsift.settings import Settings
from hamsift.sources.accounts import find_accounts
from hamsift.sources.mailboxes import Kind, Mail, count_messages, learnable, read_messages
from hamsift.sources.plan import READ_BEFORE, Chosen, FolderPlan, ImportPlan
from hamsift.sources.roles import FolderRole, Roles
from hamsift.sources.skipped import Skipped
from hamsift.sources.table_text import place
from hamsift.system.errors import UserError
from hamsift.usage import mailboxes
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.message import decode_text, header_values
from hamsift_filters.message.addresses import addresses_in

# A running daemon's reports wait for one batch at most.
BATCH = 200
PER_USER = 2000
NAMES_SHOWN = 5
FOR_TAKEOUT = "For a Gmail Takeout, give its mbox to both --spam and --ham"


class Taught(NamedTuple):
    had_messages: bool
    changed_anything: bool


def declare_train(command: ArgumentParser) -> None:
    flags.runs(
        command,
        train,
        "--spam Junk.mbox --ham ~/Maildir",
        "--table comments.csv",
        "--mailboxes /var/vmail --dry-run",
    )
    add_labelled_sources(command)
    option = command.add_argument_group("a whole server").add_argument
    option("--mailboxes", metavar="ROOT", help="every user's Maildir under this folder")
    option("--dry-run", action="store_true", help="only print the plan")
    summary = "read what earlier runs have read too, and bring back imports that were undone"
    option("--again", action="store_true", help=summary)
    option(
        "--folder",
        action="append",
        default=[],
        type=_folder_role,
        metavar="ROLE=NAME",
        help="read this folder as spam, ham or sent, or skip it; * is every folder with no role",
    )
    option(
        "--per-user",
        type=flags.within(int, 1),
        metavar="N",
        help=f"learn at most the latest N messages of each user (default: {PER_USER})",
    )


def train(args: Namespace, settings: Settings) -> int:
    sources, skipped, has_rows = labelled_paths(args, settings), Skipped(), wants_rows(args)
    if args.mailboxes is not None:
        if sources or args.kind != "mail":
            raise UserError("--mailboxes takes its labels from the folders; import the rest apart")
        _train_on_server(args, settings, skipped)
        return 0
    if args.dry_run or args.again or args.folder or args.per_user:
        raise UserError("--again, --dry-run, --folder and --per-user need --mailboxes ROOT")
    if has_rows:
        return _train_on_rows(args, settings)
    if not sources:
        raise UserError(
            "train needs --spam PATH, --ham PATH, --label NAME PATH, --mailboxes ROOT "
            "or --table FILE"
        )
    refuse_tables(path for _, path in sources)
    streams, lists = [], ListsTakenWhole(args.kind)
    for label, path in sources:
        if not (size := count_messages(path, args.kind)):
            warn(f"{path} holds no messages")
        mails = lists.watch(path, read_messages(path, args.kind))
        streams.append(ImportSource(label, learnable(mails, skipped, label), size))
    run = _begin(args, settings)
    taught = _teach(run, streams, _imports(_references(streams, args.kind, settings)))
    lists.warn()
    # A folder with no files is no fault: a nightly import of Junk often finds one.
    _conclude(run, taught, skipped, args.kind, in_vain=bool(skipped) and not taught.had_messages)
    return 0


def _train_on_rows(args: Namespace, settings: Settings) -> int:
    """Reads every row before it learns any, so a table that is refused changes nothing."""
    reader, rows = open_rows(args, settings)

    def labelled() -> Iterator[tuple[str, Reference]]:
        with closing(FirstLabels()) as first:
            for row in tqdm(rows, "reading", unit=" rows", leave=False, disable=None):
                # The ids in an export may be those of another ledger.
                if first.admits(row.label, row.about, by_content=True):
                    yield row.label, row.about
                else:
                    reader.skipped.add(place(row.path, row.line), "given before with another label")

    with spooled(labelled()) as streams:
        if not streams:
            warn_of_rows(reader)
            raise UserError(
                "nothing was learned, since no row has a text and a label; --column names others"
            )
        streams.sort(key=lambda stream: (stream.label != "spam", stream.label))
        run = _begin(args, settings)
        taught = _teach(run, streams, _imports(interleaved(streams)))
    warn_of_rows(reader)
    _conclude(run, taught, Skipped(), "text", in_vain=False)
    return int(reader.has_bad_rows)


def _train_on_server(args: Namespace, settings: Settings, skipped: Skipped) -> None:
    if Path(args.mailboxes).is_file():
        raise UserError(
            f"{args.mailboxes} is a file, and --mailboxes reads Maildirs. {FOR_TAKEOUT}"
        )
    plan = _make_plan(args, settings, skipped)
    if not plan.folders:
        warn_of(skipped)
        raise UserError(
            f"found no Maildir under {args.mailboxes}, so nothing was learned. {FOR_TAKEOUT}"
        )
    if args.dry_run:
        _print_folders(plan)
    _print_totals(plan)
    if args.dry_run:
        warn_of(skipped)
        print("This is a dry run: nothing was learned or written.")
        return
    chosen = {role.value: plan.chosen(role) for role in (FolderRole.SPAM, FolderRole.HAM)}
    streams = [
        ImportSource(label, _opened(each, skipped), len(each)) for label, each in chosen.items()
    ]
    run, unconfirmed = _begin(args, settings), Counter[str]()

    def reports() -> Iterator[Report]:
        read = read_each(interleaved(streams), lambda each: each[1][1].raw, settings)
        for (_, (file, mail)), excerpt in read:
            about = reference_to_stored(mail, excerpt, "mail", settings)
            if isinstance(report := mailboxes.report_on(run.learner, file, mail, about), str):
                unconfirmed[report] += 1
            else:
                yield replace(report, is_routine=False) if args.again else report

    taught = _teach(run, streams, reports())
    if sent := _remember_correspondents(run, plan):
        taught = Taught(had_messages=True, changed_anything=True)
    mailboxes.note_read(run.learner, plan)
    print(f"sent: {sent} gave correspondents")
    for cause, count in unconfirmed.most_common():
        print(f"not learned: {count} {cause}")
    # A night that brings nothing new is no fault.
    is_quiet = unconfirmed or any(READ_BEFORE in folder.left_out for folder in plan.folders)
    _conclude(run, taught, skipped, "mail", in_vain=not (taught.had_messages or is_quiet))


def _opened(files: list[Chosen], skipped: Skipped) -> Iterator[tuple[Chosen, Mail]]:
    return (
        (file, mail)
        for file in files
        for mail in learnable([file.read()], skipped, file.folder.role)
    )


def _imports(labelled: Iterable[tuple[str, Reference]]) -> Iterator[Report]:
    return (Report(label, Source.IMPORT, about) for label, about in labelled)


def _begin(args: Namespace, settings: Settings) -> Run:
    learner = new_learner(settings)
    if learner.impose_model():
        model = f"{settings.model.kind}, with the labels {', '.join(settings.label_names)}"
        warn(f"the ledger held another model, and is now retrained as {model}")
    return Run(learner, _source(args))


def _teach(run: Run, streams: list[ImportSource[T]], imports: Iterator[Report]) -> Taught:
    """Learns the messages, and prints the outcomes."""
    outcomes: Counter[tuple[str, Outcome]] = Counter()
    conflicts = outranked = outdated = 0
    total, learner = sum(stream.size for stream in streams), run.learner
    with (
        tqdm(total=total, unit=" messages", disable=None) as progress,
        closing(FirstLabels()) as first,
    ):
        while batch := list(islice(imports, BATCH)):
            agreed = [each for each in batch if first.admits(each.label, each.about)]
            conflicts += len(batch) - len(agreed)
            receipts = run.learn(agreed)
            outcomes.update((receipt.label, receipt.outcome) for receipt in receipts)
            outranked += sum(receipt.reason is Reason.OUTRANKED for receipt in receipts)
            outdated += sum(receipt.reason is Reason.OUTDATED for receipt in receipts)
            progress.update(len(batch))
    learner.snapshot(after_changes=BATCH)
    changed = any(outcome is not Outcome.UNCHANGED for _, outcome in outcomes)
    if changed or lacks_held_out_scores(learner):
        hold_out(learner)
    for label in dict.fromkeys(stream.label for stream in streams):
        counts = (f"{n} {outcome}" for outcome in Outcome if (n := outcomes[label, outcome]))
        print(f"{label}: {', '.join(counts) or 'nothing to learn'}")
    if conflicts:
        warn(f"{conflicts} messages were given under two labels; each kept the first met")
    if outranked:
        warn(f"{outranked} messages kept another label, since a reviewer gave it")
    if outdated:
        warn(f"{outdated} exported rows gave way to a correction; `hamsift report` changes those")
    return Taught(bool(outcomes), changed)


def _source(args: Namespace) -> str:
    """Gives the command's sources as they could be typed again in any folder."""
    given = [
        *(["--spam", path] for path in args.spam),
        *(["--ham", path] for path in args.ham),
        *(["--label", *pair] for pair in args.label),
        *(["--table", path] for path in args.table),
        *([["--mailboxes", args.mailboxes]] if args.mailboxes is not None else []),
    ]
    words = [
        word
        for *flag, path in given
        for word in (*flag, str(Path(path).absolute()) if Path(path).exists() else path)
    ]
    return printable(shlex.join(words))


def _conclude(run: Run, taught: Taught, skipped: Skipped, kind: Kind, *, in_vain: bool) -> None:
    run.finish()
    learner, number = run.learner, run.number
    warn_of(skipped)
    if in_vain:
        raise UserError("nothing was learned, since all of it was left out")
    print(f"The model is {readiness(learner.policy.scorer.lessons_needed())}.")
    if learner.policy.scorer.is_ready():
        print(expectation(learner.view, MessageKind(kind)))
    if taught.changed_anything:
        print(f"This is import {number}; `hamsift undo --import {number}` takes it back.")


def _references(
    streams: list[ImportSource[Mail]], kind: Kind, settings: Settings
) -> Iterator[tuple[str, Reference]]:
    read = read_each(interleaved(streams), lambda each: content_of(each[1].raw, kind), settings)
    for (label, mail), excerpt in read:
        yield label, reference_to_stored(mail, excerpt, kind, settings)


def _folder_role(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"\s*(spam|ham|sent|skip)\s*=\s*(\S.*)", text, re.IGNORECASE)):
        raise ArgumentTypeError(f"expected spam=, ham=, sent= or skip= and a name, not {text!r}")
    return found[1].lower(), found[2]


def _make_plan(args: Namespace, settings: Settings, skipped: Skipped) -> ImportPlan:
    roles = Roles((FolderRole(role), name) for role, name in args.folder)
    days = settings.outgoing.correspondent_days
    exempt = {*settings.policy.exempt_recipients, *map(str.lower, settings.feedback.trap_addresses)}
    plan = ImportPlan(roles, args.per_user or PER_USER, time.time(), days, skipped, exempt)
    with mailboxes.last_readings(settings) as last_read:
        if not args.again:
            plan.last_read = last_read
        for account in find_accounts(args.mailboxes, roles, skipped):
            plan.add(account)
    return plan


def _print_folders(plan: ImportPlan) -> None:
    rows = [
        [printable(each.user), printable(each.name), each.role, *_counts(each)]
        for each in plan.folders
    ]
    print_table([["user", "folder", "role", "taken", "left out"], *rows])


def _print_totals(plan: ImportPlan) -> None:
    users = len({folder.user for folder in plan.folders})
    spam, ham, sent = (
        len(plan.chosen(role)) for role in (FolderRole.SPAM, FolderRole.HAM, FolderRole.SENT)
    )
    print(f"{users} user{'s' * (users != 1)}: {spam} spam, {ham} ham and {sent} sent to read")
    if left_out := sum((folder.left_out for folder in plan.folders), Counter[str]()):
        print(f"left out: {_listed(left_out)}")
    if others := Counter(folder.name for folder in plan.folders if folder.role is FolderRole.OTHER):
        names = printable(", ".join(name for name, _ in others.most_common(NAMES_SHOWN)))
        warn(
            f"folders with no role are left out ({others.total()}, such as {names}); "
            "give one with --folder ham=NAME, or --folder 'ham=*' for all"
        )


def _remember_correspondents(run: Run, plan: ImportPlan) -> int:
    """Reads the sent mail a day at a time, and counts it."""
    count = 0
    for _, group in groupby(plan.chosen(FolderRole.SENT), key=lambda each: each.at // DAY):
        day = list(group)
        with_ids = day[-1].at > plan.now - run.learner.settings.outgoing.reply_days * DAY
        mails = [
            sent if with_ids else sent._replace(message_id="")
            for each in day
            for mail in learnable([each.read()], plan.skipped)
            for sent in _as_sent(mail.raw, each.folder.user)
        ]
        if mails:
            run.remember_sent(mails, day[-1].at)
        count += len(mails)
    return count


def _as_sent(raw: bytes, user: str) -> Iterator[SentMail]:
    """A sent mail's envelope is gone, so the path and the header stand in for it."""

    def addresses(*names: str) -> list[str]:
        return addresses_in(", ".join(v for name in names for v in header_values(raw, name)))

    sender = user if "@" in user else next(iter(addresses("from")), "")
    envelope = Envelope(sender=sender, recipients=tuple(addresses("to", "cc", "bcc")))
    if (sent := sent_mail(raw, envelope)) and sent.recipients:
        yield sent


def _counts(folder: FolderPlan) -> list[str]:
    if folder.role in (FolderRole.SKIP, FolderRole.OTHER):
        return ["0", "all"]
    return [str(folder.taken), _listed(folder.left_out)]


def _listed(causes: Counter[str]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in causes.most_common())


class ListsTakenWhole:
    """With --kind text a file is one text, which is seldom what whoever names a list means."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._lines: dict[str, int] = {}

    def watch(self, path: str, mails: Iterable[Mail]) -> Iterator[Mail]:
        for mail in mails:
            if self._kind == "text" and mail.name == path and not mail.flaw:
                lines = sum(bool(line.strip()) for line in decode_text(mail.raw).splitlines())
                if lines > 1:
                    self._lines[path] = lines
            yield mail

    def warn(self) -> None:
        if not self._lines:
            return
        path = max(self._lines, key=self._lines.__getitem__)
        warn(
            f"{printable(path)} has {self._lines[path]} lines, and was learned as one text. For "
            "one text a line, add --lines; for CSV, use --table. `hamsift report --forget --kind "
            "text FILE` takes this lesson back"
        )
