import stat

from tests.support.mail import header, mail
from tests.support.site import Site


def test_a_backup_of_a_running_daemon_restores_whole(site, sink, tmp_path):
    site.train().start()
    for seed in (100, 101):
        site.send(mail("ham", seed))
    taught, untaught = (header(sink.wait(n).content, "X-Hamsift-Id") for n in (1, 2))
    site.run("report", "--spam", taught)
    backup = tmp_path / "backup"
    site.run("backup", backup)
    digest, stats = site.digest(), site.json("stats")
    site.run("report", "--spam", untaught)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    restored = Site(tmp_path / "restored")
    restored.run("restore", backup)
    assert (restored.digest(), restored.json("stats")) == (digest, stats)
    assert restored.json("report", "--spam", untaught)["outcome"] == "learned"
    assert restored.digest() == site.digest()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "restored", "site"]


def test_nothing_is_overwritten_or_half_restored(site, tmp_path):
    assert "no ledger" in site.run("backup", tmp_path, status=1).stderr
    digest = site.train().digest()
    backup = site.run("backup", tmp_path).stdout.strip()
    assert "not empty" in site.run("restore", backup, status=1).stderr
    assert "itself" in site.run("backup", site.data / "ledger.sqlite3", status=1).stderr
    assert "not a backup" in site.run("backup", site.config, status=1).stderr
    assert "no such folder" in site.run("backup", f"{tmp_path}/new/", status=1).stderr
    site.run("backup", backup)
    assert "not a hamsift ledger" in site.run("restore", site.config, status=1).stderr
    assert site.digest() == digest
