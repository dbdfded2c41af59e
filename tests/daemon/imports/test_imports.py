"""Each run of `train` is listed, and is undone alone."""

import json

import pytest

from hamsift.core.ids import DAY
from hamsift.core.report import Reference, Report, Selection, Source
from hamsift.imports import runs
from hamsift_filters import read_mail
from tests.support.mail import mail, write_mailbox, write_texts


def imported(scratch, source="--spam /junk", **seeds):
    run = runs.Run(scratch.learner, source)
    for label, chosen in seeds.items():
        run.learn(
            [
                Report(label, Source.IMPORT, Reference(excerpt=read_mail(mail("spam", seed))))
                for seed in chosen
            ]
        )
    run.finish()
    return run.number


def undo(scratch, number):
    undone = scratch.learner.undo(Selection(runs.reports_only_of(scratch.view(), number)))
    runs.note_undone(scratch.learner, number)
    return undone


def listed(site):
    return [json.loads(line) for line in site.run("imports", "--json").stdout.splitlines()]


def test_a_bad_import_among_good_ones_is_undone_alone(site):
    site.set({"thresholds.spam": None})
    for label in ("spam", "ham"):
        write_texts(site.folder / label, label, range(150))
    site.run(
        "train", "--kind", "text", "--spam", site.folder / "spam", "--ham", site.folder / "ham"
    )
    before = site.digest(), site.run("what-if").stdout
    wrong = write_texts(site.folder / "wrong", "ham", range(200, 320))
    said = site.run("train", "--kind", "text", "--spam", wrong).stdout
    assert "`hamsift undo --import 2` takes it back" in said
    assert (site.digest(), site.run("what-if").stdout) != before

    bad, good = listed(site)
    assert (bad["source"], bad["counts"]) == (f"--spam {wrong}", {"spam": {"learned": 120}})
    assert (good["import"], good["standing"], good["state"]) == (1, 300, "done")
    assert "120 spam" in site.run("imports").stdout
    assert (
        len(site.run("lessons", "--import", 2, "--json", "--limit", 0).stdout.splitlines()) == 120
    )
    assert "Would take back 120" in site.run("undo", "--import", 2, "--dry-run").stdout
    assert listed(site) == [bad, good]

    assert "Took back 120" in site.run("undo", "--import", 2).stdout
    assert (site.digest(), site.run("what-if").stdout) == before
    assert [(each["state"], each["standing"]) for each in listed(site)] == [
        ("undone", 0),
        ("done", 300),
    ]
    assert "import 2 was undone at" in site.run("undo", "--import", 2, status=1).stderr
    assert "there is no import 3" in site.run("undo", "--import", 3, status=1).stderr
    assert site.digest() == before[0]


def test_a_run_that_brought_no_message_is_not_listed(site):
    (empty := site.folder / "empty").mkdir()
    site.run("train", "--spam", empty)
    site.run("train", "--spam", site.folder / "missing", status=1)
    assert [each["import"] for each in listed(site.train())] == [1]


def test_half_of_an_import_can_be_undone(site):
    spam, ham = (write_mailbox(site.folder / each, each, range(12)) for each in ("spam", "ham"))
    site.run("train", "--spam", spam, "--ham", ham)
    said = site.run("undo", "--import", 1, "--label", "ham").stdout
    assert said.startswith("Took back 12 of the lessons of import 1.")
    assert [(each["state"], each["standing"]) for each in listed(site)] == [("done", 12)]


def test_undo_names_the_imports_that_keep_its_lessons(site):
    site.train().train()
    site.run("train", "--spam", write_mailbox(site.folder / "later", "spam", range(50, 52)))
    assert "these imports are undone too: 2.\n" in site.run("undo", "--import", 1).stdout
    said = site.run("undo", "--import", 2).stdout
    assert ("Took back 60" in said, "stay" in said) == (True, False)


def test_two_imports_that_are_undone_at_once_leave_nothing(scratch):
    numbers = imported(scratch, spam=range(4)), imported(scratch, spam=range(2, 6))
    for own in [runs.reports_only_of(scratch.view(), number) for number in numbers]:
        scratch.learner.undo(Selection(own))
    assert [runs.note_undone(scratch.learner, number) for number in numbers] == [0, 2]
    assert scratch.learner.counts.lessons["spam"] == 0


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 1, 2), (2, 3, 1)])
def test_a_message_stays_while_any_import_stands_for_it(scratch, order):
    seeds = {1: {0, 1, 2, 3}, 2: {2, 3, 4}, 3: {3, 4, 5}}
    for chosen in seeds.values():
        imported(scratch, spam=chosen)
    for number in order:
        undo(scratch, number)
        del seeds[number]
        assert scratch.learner.counts.lessons["spam"] == len(set().union(*seeds.values()))


def test_undoing_swapped_labels_brings_back_the_right_ones(scratch):
    imported(scratch, spam=range(5))
    before = scratch.digest()
    swapped = imported(scratch, ham=range(3, 8))
    assert runs.numbered(scratch.view(), swapped).counts == {"ham": {"learned": 3, "replaced": 2}}
    assert (undo(scratch, swapped), scratch.digest()) == (5, before)


def test_a_run_that_was_cut_short_says_so_and_can_be_undone(scratch):
    run = runs.Run(scratch.learner, "--spam /junk")
    run.learn([Report("spam", Source.IMPORT, Reference(excerpt=read_mail(mail("spam", 1))))])
    assert runs.numbered(scratch.view(), run.number).state == "unfinished"
    assert undo(scratch, run.number) == 1


def test_an_old_import_is_forgotten_once_nothing_of_it_stands(scratch):
    scratch.configure(ledger__lesson_days=10, ledger__verdict_days=10)
    for seeds in ([1], [2], [3]):
        imported(scratch, spam=seeds)
    undo(scratch, 2), undo(scratch, 3)
    scratch.now += 11 * DAY
    scratch.upkeep()
    assert [each.number for each in runs.latest(scratch.view(), 10).rows] == [3, 1]
    assert imported(scratch, spam=[4]) == 4


def test_a_purged_user_is_no_longer_named_as_a_source(scratch):
    source = "--spam /vmail/site.test/{0}/.Junk --ham imaps://{0}%40site.test@mx/INBOX"
    for user in ("ann", "joann"):
        imported(scratch, source.format(user), spam=[1])
    scratch.learner.purge([], "ann@site.test")
    assert [each.source for each in runs.latest(scratch.view(), 10).rows] == [
        source.format("joann"),
        "--spam /vmail/(purged)/.Junk --ham imaps://(purged)@mx/INBOX",
    ]
