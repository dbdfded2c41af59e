"""Format 3, of release 2.0.0, also rewrites the rows that earlier releases stored differently.

Its SQL is written out here, since the running code's queries change with later formats.
"""

import json
import math
import re
import zlib
from collections import Counter

import msgspec
import numpy as np

from hamsift.store.database import Database
from hamsift_filters.features.kinds import is_mail, kind_of
from hamsift_filters.message import Excerpt
from hamsift_filters.message.fingerprint import CONTENT_PREFIX, content_name, with_metadata
from hamsift_filters.quality.bands import band_of

# The new tables may exist already, since pg_restore leaves those that an older dump does not name.
SQL = """
ALTER TABLE head ADD COLUMN snapshot_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE head ADD COLUMN site TEXT NOT NULL DEFAULT '';

DROP TABLE IF EXISTS stamps;
CREATE TABLE stamps (
    stream SMALLINT NOT NULL,
    serial BIGINT NOT NULL,
    token BIGINT NOT NULL,
    PRIMARY KEY (stream, serial)
);

CREATE TABLE IF NOT EXISTS revocations (hash TEXT PRIMARY KEY);

CREATE TABLE IF NOT EXISTS probe (part BIGINT PRIMARY KEY, content {blob} NOT NULL);

ALTER TABLE head ADD COLUMN replay_after BIGINT;

DELETE FROM calibration;
DROP TABLE scores;
DROP TABLE IF EXISTS bands;
CREATE TABLE bands (
    hour BIGINT NOT NULL,
    kind TEXT NOT NULL,
    side SMALLINT NOT NULL,
    band SMALLINT NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (hour, kind, side, band)
);

CREATE TABLE earlier_tallies AS SELECT * FROM tallies;
DROP TABLE tallies;
CREATE TABLE tallies (
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    said TEXT NOT NULL,
    stratum SMALLINT NOT NULL,
    truth TEXT NOT NULL,
    reported SMALLINT NOT NULL,
    audit SMALLINT NOT NULL,
    kind TEXT NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (span, start, said, stratum, truth, reported, audit, kind)
);
INSERT INTO tallies
    SELECT span, start, said, stratum, truth, reported, audit, '', n FROM earlier_tallies;
DROP TABLE earlier_tallies;

DROP TABLE IF EXISTS confirmations;
CREATE TABLE confirmations (
    verdict {ordered} NOT NULL,
    reporter TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (verdict, reporter)
);

DROP TABLE IF EXISTS digest_round;
CREATE TABLE digest_round (
    at DOUBLE PRECISION PRIMARY KEY,
    since DOUBLE PRECISION NOT NULL,
    stage SMALLINT NOT NULL
);

DROP TABLE IF EXISTS digest_users;
CREATE TABLE digest_users (
    address TEXT PRIMARY KEY,
    handle BIGINT NOT NULL,
    is_off SMALLINT NOT NULL,
    digests BIGINT NOT NULL,
    served_round DOUBLE PRECISION NOT NULL,
    written_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX digest_users_by_handle ON digest_users (handle);

DROP TABLE IF EXISTS digest_entries;
CREATE TABLE digest_entries (
    handle BIGINT NOT NULL,
    verdict {ordered} NOT NULL,
    digest BIGINT NOT NULL,
    place BIGINT NOT NULL,
    kind SMALLINT NOT NULL,
    state SMALLINT NOT NULL,
    PRIMARY KEY (handle, verdict)
);
CREATE INDEX digest_entries_by_verdict ON digest_entries (verdict);
CREATE INDEX wishes_by_owner ON wishes (owner, report);

DROP TABLE IF EXISTS imports;
CREATE TABLE imports (
    number BIGINT PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL,
    source TEXT NOT NULL,
    counts TEXT NOT NULL,
    is_finished SMALLINT NOT NULL,
    undone_at DOUBLE PRECISION,
    undone_by TEXT
);

DROP TABLE IF EXISTS import_parts;
CREATE TABLE import_parts (
    import BIGINT NOT NULL,
    part BIGINT NOT NULL,
    reports {blob} NOT NULL,
    PRIMARY KEY (import, part)
);

CREATE INDEX reports_in_order ON reports (reporter, id);
CREATE INDEX facts_by_age ON facts (kind, at) WHERE value IS NOT NULL;
ALTER TABLE reports ADD COLUMN undone_at DOUBLE PRECISION;
ALTER TABLE reports ADD COLUMN undone_by TEXT;
ALTER TABLE facts ADD COLUMN changed_by TEXT;
ALTER TABLE verdicts ADD COLUMN lesson BIGINT;
ALTER TABLE verdicts ADD COLUMN passed_over TEXT;
ALTER TABLE reports ADD COLUMN audience BIGINT;
ALTER TABLE reviews ADD COLUMN is_chosen SMALLINT NOT NULL DEFAULT 0;
UPDATE reports SET audience = 0 WHERE source = 'public-mail';
UPDATE verdicts SET fate = 'deferred' WHERE fate IS NULL AND counted = 0;

UPDATE reports SET rank = rank + 1 WHERE rank > 0;
UPDATE changes SET rank = rank + 1 WHERE rank > 0
"""

_HOUR = 3600
_COUNTED_SECONDS, _COUNTED_VERDICTS = 30 * 24 * _HOUR, 200_000
_PAGE_ROWS = 500
_IMPORT_PAUSE_SECONDS = 10
_CITED_LESSON = re.compile(r"in lesson ([0-9]{1,15})$")


def convert(db: Database) -> None:
    db.drop_column("head", "adopted")
    db.drop_column("head", "calibrations")
    db.drop_column("verdicts", "headline")
    _convert_messages(db)
    _convert_first_verdicts(db)
    _number_cited_lessons(db)
    _count_scores(db)
    _number_imports(db)
    _learn_senders_afresh(db)


def _convert_messages(db: Database) -> None:
    """Release 1.0 named a message by a hash of its excerpt, which changes with the reader.

    Each message keeps its name, which scripts may hold, and gains its content name as an alias.
    """
    for page in db.pages("messages", ("id",), "id, name, excerpt"):
        aliases = []
        for number, name, packed in page:
            if not (excerpt := _decoded(packed)):
                continue
            if text := _with_author(excerpt):
                excerpt = text
                db.run("UPDATE messages SET excerpt = ? WHERE id = ?", text.to_bytes(), number)
                db.run(
                    "UPDATE reports SET fingerprint = ? "
                    "WHERE message = ? AND fingerprint IS NOT NULL",
                    *(text.fingerprint, number),
                )
            if name and name.startswith(CONTENT_PREFIX) and name != content_name(excerpt):
                aliases.append((content_name(excerpt), number))
        db.insert("aliases", aliases, "ON CONFLICT (name, message) DO NOTHING")


def _convert_first_verdicts(db: Database) -> None:
    """The verdicts of release 1.0 are those with no envelope."""
    growth = 0
    for page in db.pages("verdicts", ("id",), "id, excerpt", "envelope IS NULL"):
        texts = []
        for name, packed in page:
            if (excerpt := _decoded(packed)) and (text := _with_author(excerpt)):
                repacked = text.to_bytes()
                texts.append((repacked, text.fingerprint, name))
                growth += len(repacked) - len(packed)
        db.run_for_each("UPDATE verdicts SET excerpt = ?, fingerprint = ? WHERE id = ?", texts)
    db.run("UPDATE head SET verdict_bytes = verdict_bytes + ?", growth)


def _number_cited_lessons(db: Database) -> None:
    """Release 1.1 named the lesson that decided a verdict only in the words of its grounds."""
    for page in db.pages("verdicts", ("id",), "id, grounds", "note IN ('reported', 'personal')"):
        cited = [(_CITED_LESSON.search(grounds or ""), name) for name, grounds in page]
        lessons = [(int(found[1]), name) for found, name in cited if found]
        db.run_for_each("UPDATE verdicts SET lesson = ? WHERE id = ?", lessons)


def _count_scores(db: Database) -> None:
    """Earlier releases did not count scores by what was said of them, as the estimate needs."""
    latest = db.run(
        "SELECT verdicts.id FROM verdicts, head WHERE counted = 1 AND at > clock - ? "
        "AND (note IS NULL OR note = 'untrained') ORDER BY verdicts.id DESC LIMIT ?",
        *(_COUNTED_SECONDS, _COUNTED_VERDICTS),
    )
    amounts: Counter[tuple[int, str, int, int]] = Counter()
    sql = "SELECT at, score, label, stratum, excerpt FROM verdicts WHERE id IN"
    for start in range(0, len(latest), _PAGE_ROWS):
        names = [name for (name,) in latest[start : start + _PAGE_ROWS]]
        for at, score, label, stratum, packed in db.run_in(sql, names):
            if excerpt := _decoded(packed):
                hour, side = int(at // _HOUR) * _HOUR, 2 if stratum > 0 else int(label == "unsure")
                amounts[hour, kind_of(excerpt).value, side, band_of(score)] += 1
    db.insert("bands", [(*key, amount) for key, amount in amounts.items()])


def _number_imports(db: Database) -> None:
    """Earlier releases kept no record of imports, so a pause tells one from the next."""
    runs: list[tuple[float, list[int], Counter[str]]] = []
    last = -math.inf
    for page in db.pages("reports", ("id",), "id, at, label", "source = 'import'"):
        for number, at, label in page:
            if abs(at - last) > _IMPORT_PAUSE_SECONDS:
                runs.append((at, [], Counter()))
            runs[-1][1].append(number)
            runs[-1][2][label], last = runs[-1][2][label] + 1, at
    for number, (at, ids, labels) in enumerate(runs, 1):
        counts = json.dumps({label: {"learned": amount} for label, amount in labels.items()})
        db.insert(
            "imports", [(number, at, "(not recorded before release 2.0)", counts, 1, None, None)]
        )
        steps = np.diff(ids, prepend=0).astype("<i8")
        db.insert("import_parts", [(number, 1, zlib.compress(steps.tobytes()))])


def _learn_senders_afresh(db: Database) -> None:
    """Release 1.1 believed any server's checks, so senders' habits are worked out again."""
    db.run("DELETE FROM arrivals")
    db.run("DELETE FROM facts WHERE kind IN (3, 4)")
    db.run("UPDATE head SET replay_after = 0 WHERE last_report > 0")


def _with_author(excerpt: Excerpt) -> Excerpt | None:
    """The first reader left a text's metadata out of its fingerprint. Others give None."""
    if excerpt.reader != 1 or is_mail(excerpt):
        return None
    # The second reader differs from the first in this alone.
    fingerprint = with_metadata(excerpt.fingerprint, excerpt.headers)
    return msgspec.structs.replace(excerpt, fingerprint=fingerprint, reader=2)


def _decoded(packed: bytes) -> Excerpt | None:
    """A damaged excerpt is left as it is, for the daemon to name and set aside."""
    try:
        return Excerpt.from_bytes(packed)
    except (msgspec.DecodeError, TypeError, UnicodeError):
        return None
