import json
import socket
import tomllib

import pytest

from tests.support.mail import SAMPLES, header, mail, write_mailbox

TEXTBOOK = {
    "spam": ["offer is secret", "click secret link", "secret sport link"],
    "ham": [
        "play sport today",
        "went play sport",
        "secret sport event",
        "sport is today",
        "sport costs money",
    ],
}


def teach_texts(site, texts):
    for label, lines in texts.items():
        (site.folder / label).mkdir()
        for number, line in enumerate(lines):
            (site.folder / label / str(number)).write_text(line + "\n")
        site.run("train", "--kind", "text", "--label", label, site.folder / label)


def test_the_first_minute_of_the_readme(site):
    assert "10 more ham and 10 more spam" in site.run("stats").stdout
    train = ("train", "--spam", SAMPLES / "spam", "--ham", SAMPLES / "ham")
    assert site.run(*train).stdout.startswith(
        "spam: 30 learned\nham: 30 learned\nThe model is ready.\nOnly live messages can tell"
    )
    before = site.digest()
    assert "spam: 30 unchanged" in site.run(*train).stdout
    assert site.digest() == before

    lines = site.run("score", SAMPLES / "new").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ham", "spam"]
    assert "Toward spam:" in site.run("explain", SAMPLES / "new/spam.eml").stdout

    assert site.json("report", "--spam", SAMPLES / "new/ham.eml")["outcome"] == "learned"
    assert site.json("score", SAMPLES / "new/ham.eml")["label"] == "spam"
    site.run("report", "--forget", SAMPLES / "new/ham.eml")
    assert site.digest() == before


def test_the_textbook_example(site):
    teach_texts(site.set({"model.kind": "multinomial"}), TEXTBOOK)

    def score(text, k):
        env = {"HAMSIFT_MODEL__SMOOTHING": k}
        return site.json("score", "--kind", "text", "-", stdin=text, env=env)

    assert score("today is secret", "1")["probability"] == pytest.approx(324 / 667)
    assert score("secret sport", "0")["probability"] == pytest.approx(1 / 2)
    certain = score("today is secret", "0")
    assert (certain["probability"], certain["score"], certain["label"]) == (0, None, "unsure")


def test_scoring_with_another_model_does_not_switch_the_ledger(site):
    teach_texts(site, TEXTBOOK)
    env = {"HAMSIFT_MODEL__KIND": "multinomial"}
    verdict = site.json("score", "--kind", "text", "-", stdin="today is secret", env=env)
    assert verdict["probability"] == pytest.approx(324 / 667)
    assert site.json("stats")["model"] == "weighted"
    site.run("retrain", env=env)
    assert site.json("stats")["model"] == "multinomial"


def test_features_and_correct(site):
    site.set({"labels.news.junk": False})
    texts = {
        "ham": [f"meeting {n}" for n in "abcde"],
        "spam": [f"viagra mortgage {n}" for n in "abc"],
    }
    teach_texts(site, texts | {"news": ["weekly digest", "weekly issue"]})
    listing = site.json("features", "--top", 1)
    assert listing["entropy"] == pytest.approx(1.485, abs=1e-3)
    assert listing["combinatorial_entropy"] == pytest.approx(1.130, abs=1e-3)
    assert listing["features"]["ham"] == [
        {"word": "meeting", "bits": pytest.approx(1), "counts": [5, 0, 0]}
    ]
    assert "weekly" in site.run("features", "--label", "news").stdout
    corrected = site.run("correct", "viagrra", "m0rtgage", "meeting", "zzzzzzzz").stdout
    assert corrected.split() == ["viagra", "mortgage", "meeting", "zzzzzzzz"]


def test_a_message_in_both_mailboxes_is_learned_once(site):
    folder = write_mailbox(site.folder / "both", "spam", range(3))
    assert (
        "3 messages were given under two"
        in site.run("train", "--spam", folder, "--ham", folder).stderr
    )
    assert site.json("stats")["lessons"] == {"spam": 3, "ham": 0}


def test_explain_and_purge_by_id(site, sink):
    site.train().start().send(mail("spam", 100, body="casino \x1b[31m jackpot xyzzyplugh"))
    verdict_id = header(sink.wait(1).content, "X-Hamsift-Id")
    site.run("report", "--ham", verdict_id.upper(), "--reporter", "desk")
    text = site.run("explain", verdict_id).stdout
    assert "as ham by desk" in text
    assert "casino" in text
    assert "\x1b" not in text
    site.stop()
    assert "Purged 1 " in site.run("purge", verdict_id).stdout
    assert not any(b"xyzzyplugh" in path.read_bytes() for path in site.data.glob("ledger*"))
    assert "no verdict has this id" in site.run("explain", verdict_id, status=1).stderr
    assert "Purged 5 " in site.run("purge", "--address", "Cheap@spam.example").stdout


def test_purging_a_file_takes_every_copy(site, sink, tmp_path):
    (saved := tmp_path / "saved.eml").write_bytes(raw := mail("ham", 100))
    site.start()
    for each in (raw, raw, mail("ham", 101)):
        site.send(each)
    site.stop()
    assert "Purged 2 " in site.run("purge", saved).stdout
    assert site.json("stats")["verdicts"] == 1


def test_check_prints_settings_that_load_again(site):
    printed = site.run("check", env={"HAMSIFT_LABELS__NEWS__JUNK": "false"}).stdout
    assert tomllib.loads(printed)["labels"]["news"]["junk"] is False
    site.config.write_text(printed)
    assert site.run("check").stdout == printed


def test_check_warns_of_a_budget_written_as_a_percentage(site):
    assert not site.run("check").stderr
    assert "write 0.003" in site.set({"thresholds.ham_loss": 0.3}).run("check").stderr


def test_mistakes_get_one_clear_line(site):
    (site.folder / "one.eml").write_bytes(mail("ham", 1))
    with socket.create_server(("127.0.0.1", site.ports["http"])):
        cases = [
            (["serve"], {}, 1, "(http.listen): Address already in use"),
            (["train"], {}, 1, "--spam PATH"),
            (["train", "--spam", "/no/such"], {}, 1, "/no/such"),
            (["report", "--spam", "nonsense"], {}, 1, "not a verdict id"),
            (["report", "--label", "eggs", "-"], {}, 1, "unknown label"),
            (["evaluate", "/no/index"], {}, 1, "/no/index"),
            (["stats", "--config", "/no/file"], {}, 78, "/no/file"),
            (["stats"], {"HAMSIFT_DATA_DIR": str(site.folder / "one.eml")}, 1, "data_dir"),
            (["check"], {"HAMSIFT_SMTP__TLS_CERTIFICATE": "/no/pem"}, 78, "/no/pem"),
        ]
        for arguments, env, status, expected in cases:
            (line,) = site.run(*arguments, env=env, status=status).stderr.splitlines()
            assert expected in line
    result = site.run("score", "--json", "/no/such", site.folder / "one.eml", status=1)
    assert json.loads(result.stdout)["probability"] == 0.5
    # A write-ahead log that was left behind could stand in for the whole of a new ledger.
    (site.data / "ledger.sqlite3-wal").unlink(missing_ok=True)
    (site.data / "ledger.sqlite3").write_bytes(b"not a database" * 100)
    assert "backup" in site.run("serve", status=1).stderr


def test_lessons_undo_and_reporters(site):
    untaught = site.train().digest()
    bad = write_mailbox(site.folder / "bad", "spam", range(100, 103))
    site.run("report", "--ham", bad, "--reporter", "Liar")
    listed = site.run("lessons", "--reporter", "liar", "--json").stdout.splitlines()
    lessons = list(map(json.loads, listed))
    assert [(row["label"], row["in_force"]) for row in lessons] == [("ham", True)] * 3

    site.run("report", "--spam", lessons[0]["id"], "--reviewer")
    assert site.json("reporters")["overruled"] == 1
    assert "liar" in site.run("reporters").stdout
    taught = site.digest()
    assert "Would take back 3 " in site.run("undo", "--reporter", "liar", "--dry-run").stdout
    assert site.digest() == taught
    assert "Took back 2 " in site.run("undo", lessons[0]["id"]).stdout
    assert "Took back 1 " in site.run("undo", lessons[1]["lesson"]).stdout
    site.run("undo", "--reporter", "liar", "--until", "2001-02-03", status=1)
    site.run("undo", "--reporter", "liar", "--since", "1h")
    assert site.digest() == untaught
    assert "needs an ID" in site.run("undo", status=1).stderr
