"""`hamsift purge` erases messages and users."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hamsift.cli import flags
from hamsift.cli.inputs import is_path, named_authors, references_in
from hamsift.cli.output import printable, readiness, warn
from hamsift.core.author import Author
from hamsift.core.feature import Purged
from hamsift.core.ids import is_id
from hamsift.core.learning import erasure, purging
from hamsift.core.learning.erasure import Matches
from hamsift.core.view import View
from hamsift.features import FEATURES, open_learner, open_view
from hamsift.outlets import maildir
from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift_filters.message.addresses import plain

# On a terminal, purge asks before it erases more messages than this.
MANY = 10


def declare_purge(command: ArgumentParser) -> None:
    flags.runs(
        command,
        purge,
        "01a2b3c4d5e6f708192a3b4c5d6e7f80",
        "--address ann@example.com --dry-run",
        "--author 42 --publisher blog",
    )
    option = command.add_argument
    summary = "a verdict id, a message_id, or messages at a path, of which every copy is erased"
    option("targets", nargs="*", metavar="ID|PATH", help=summary)
    summary = "all mail from or to it, and all that is known of this user"
    option("--address", type=str.strip, default="", help=summary)
    flags.add_authors(command, "every text that this author wrote", "author or message_id")
    option("--message-id", action="store_true", help="ID is a message_id, and never a path")
    option("--dry-run", action="store_true", help="list what would be erased, and why")
    option("--yes", action="store_true", help="do not ask before erasing many")
    flags.add_kind(command)


def purge(args: Namespace, settings: Settings) -> int:
    if not (args.targets or args.address or args.authors):
        raise UserError("purge needs an ID, a PATH, --address or --author")
    user, authors = plain(args.address), named_authors(args, settings)
    learner = None if args.dry_run else open_learner(settings)
    view = learner.view if learner else open_view(settings)
    with contextlib.closing(view.db) as db:
        matches = _matches(args, view)
        for author in [*authors, *_author_behind_address(args, view)]:
            matches |= _written_by(view, author)
        found = purging.stored_among(db, list(matches))
        files = maildir.files_of(Path(settings.data_dir) / maildir.FOLDER, user) if user else []
        effects = _effects(view, found, files)
        for line in effects + _hints(view, user, found):
            warn(line)
        if not learner:
            for name in found:
                print(f"{name}  {printable(matches[name])}")
            return _say_purged(
                "Would purge", purging.preview(db, found, user, FEATURES), len(files)
            )
        if (effects or len(found) > MANY) and not args.yes and not _is_confirmed(len(found)):
            raise UserError("nothing was purged")
        finishes = purging.is_unfinished(db)
        maildir.erase(files)
        status = _say_purged("Purged", learner.purge(found, user), len(files))
    if finishes:
        print("An earlier purge is now finished.")
    return 0 if finishes else status


def _matches(args: Namespace, view: View) -> Matches:
    """Finds what the targets and the address name."""
    matches: Matches = {}
    fingerprints = set()
    for target in args.targets:
        name, only_message_id = target.strip(), args.message_id or args.publisher
        if only_message_id or not is_path(target):
            verdict_id = name.lower() if is_id(name.lower()) and not args.message_id else ""
            own = erasure.find(view, erasure.Erasure(verdict_id, name, args.publisher)).matches
            if not (own or only_message_id or verdict_id):
                raise UserError(
                    f"{printable(target)}: no such file, not a verdict id (32 hexadecimal digits), "
                    "and no stored message_id (one that has a publisher needs --publisher)"
                )
            matches |= own
            continue
        for _, reference in references_in(target, args.kind, view.settings, with_wrappers=True):
            matches[reference.verdict_id] = "the message given has this id"
            if reference.excerpt:
                fingerprints.add(reference.excerpt.fingerprint)
    if user := plain(args.address):
        from_mailbox = purging.taught_from_mailbox(view.db, user)
        matches |= dict.fromkeys(from_mailbox, f"it was learned as the mail of {user}")
    if fingerprints or user:
        matches |= erasure.by_content_or_address(view, fingerprints, args.address)
    return matches


def _author_behind_address(args: Namespace, view: View) -> list[Author]:
    """A name that is no address may be an author's, if only one publisher has such an author."""
    if "@" in args.address:
        return []
    try:
        author = Author.named(args.address, args.publisher, view.settings)
    except ValueError:
        return []
    if args.publisher:
        return [author]
    publishers = erasure.written_under(view, author.name)
    if len(publishers) > 1:
        raise UserError(
            f"several publishers have an author {printable(author.name)}; "
            "use --author and --publisher to say which is meant"
        )
    return [author._replace(publisher=publisher) for publisher in publishers]


def _written_by(view: View, author: Author) -> Matches:
    found = erasure.by_author(view, author)
    for publisher, count in sorted(found.namesakes.items()):
        where = f"the publisher {publisher}" if publisher else "no publisher"
        warn(printable(f"{count} by that name with {where} will stay, as another person's"))
    return found.matches


def _effects(view: View, found: list[str], files: list[Path]) -> list[str]:
    """Lists the effects of a purge that the operator may not expect, and cannot take back."""
    scorer, effects = view.policy.scorer, []
    needed = scorer.lessons_needed(without=purging.lessons_among(view.db, found))
    if needed != scorer.lessons_needed():
        effects.append(f"after this purge the model is {readiness(needed)}")
    if files:
        effects.append(
            f"this purge deletes {len(files)} of the mails delivered to data_dir/{maildir.FOLDER}, "
            "for all their recipients"
        )
    return effects


def _hints(view: View, user: str, found: list[str]) -> list[str]:
    """The mailbox `ann` may be another person's than ann@example.com, so it is only pointed out."""
    login = user.rpartition("@")[0]
    if not (login and (left := purging.taught_from_mailbox(view.db, login).difference(found))):
        return []
    return [
        f"{len(left)} more came from the mailbox {printable(login)}; "
        "if that is the same person, purge that name too"
    ]


def _is_confirmed(count: int) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return True
    print(f"Erase {count} messages for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _say_purged(verb: str, purged: Purged, files: int) -> int:
    """Prints what was purged, and gives the exit status."""
    print(f"{verb} {purged.messages} of the stored messages.")
    if files:
        print(f"{verb} {files} of the delivered mails.")
    if purged.facts:
        print(
            f"{verb} {purged.facts} of the correspondents, sent ids, personal lessons and listings."
        )
    if purged.reporters:
        print(f"{verb} {purged.reporters} of the reporters' names.")
    return 0 if files or any(purged) else 1
