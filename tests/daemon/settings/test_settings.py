import re
from pathlib import Path

import msgspec
import pytest

from hamsift.settings import Settings, load_settings
from hamsift.settings.address import without_password
from hamsift.settings.loader import flatten
from hamsift.system.errors import SettingsError

ROOT = Path(__file__).parents[3]


def load(tmp_path, text, **environment):
    (tmp_path / "s.toml").write_bytes(text.encode())
    return load_settings(str(tmp_path / "s.toml"), environment)


def test_the_environment_overrides_a_file_as_people_save_it(tmp_path):
    settings = load(
        tmp_path,
        '\ufeffdata_dir = "here"\r\n\r\n[Model]\r\nKind = "Bernoulli"\r\nsmoothing = 2\r\n',
        HAMSIFT_MODEL__SMOOTHING="0.5",
        HAMSIFT_SMTP__ALLOWED_NETWORKS='["10.0.0.0/8", "::1"]',
        HAMSIFT_SERVICE_PORT="tcp://10.0.0.1:25",
    )
    assert (settings.model.kind, settings.model.smoothing) == ("bernoulli", 0.5)
    assert settings.smtp.allowed_networks == ("10.0.0.0/8", "::1")
    assert settings.data_dir == str(tmp_path / "here")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[smtp]\nnexthop = 'a:1'", "unknown setting smtp.nexthop; did you mean smtp.next_hop"),
        ("[smpt]\nlisten = 'a:1'", "smpt.listen; did you mean smtp.listen"),
        ("next_hop = 'a:1'", "did you mean smtp.next_hop"),
        ("model.kind = 'bernouli'", "model.kind.*did you mean bernoulli"),
        ("workers = 'many'", "setting workers: Expected `int`"),
        ("thresholds.spam = 1.5", "thresholds.spam"),
        ("thresholds.spam = nan", "thresholds.spam"),
        ("thresholds = {ham = 0.9, spam = 0.8}", "thresholds.ham"),
        ("http.listen = '9925'", "http.listen: expected HOST:PORT"),
        ("smtp.next_hop = '127.0.0.1:10025'", "smtp.next_hop: .* is also smtp.listen"),
        ("smtp.allowed_networks = ['lan']", "smtp.allowed_networks"),
        ("feedback.spam_address = 'spam'", "feedback.spam_address: expected a bare address"),
        ("ledger.url = 'postgresql://me:p@ss@db/x'", "ledger.url: has more than one @"),
        ("data_dir = '~no-such-user/x'", "data_dir: .* home folder"),
        ("amqp.exchange = 'a*b'", "amqp.exchange: must be"),
        ("amqp.publisher_from = 'appid'", "did you mean app_id"),
        ("[labels.unsure]", "labels.unsure"),
        ("[smtp\n", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        load(tmp_path, text)


def test_queues_follow_shadow_mode_unless_told_otherwise(tmp_path):
    assert load(tmp_path, "shadow = true").queues_in_shadow
    assert load(tmp_path, "amqp.shadow = true").queues_in_shadow
    assert not load(tmp_path, "shadow = true", HAMSIFT_AMQP__SHADOW="false").queues_in_shadow


@pytest.mark.parametrize("name", ["HAMSIFT_SMTP__NEXTHOP", "HAMSIFT_SMTP_NEXT_HOP"])
def test_a_misspelt_variable_is_named(tmp_path, name):
    with pytest.raises(SettingsError, match=r"did you mean smtp\.next_hop"):
        load(tmp_path, "", **{name: "a:1"})


@pytest.mark.parametrize("url", ["amqp://u:s3@cr/et@h/v", "postgresql://h/db?password=s3cret&a=b"])
def test_passwords_are_hidden(url):
    assert not re.search("s3|et", without_password(url))


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda p: p.name)
def test_the_examples_load_and_set_something(path):
    assert load_settings(str(path), {}) != load_settings(None, {})


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference/settings.md").read_text()
    keys = [key for key, _ in flatten(msgspec.to_builtins(Settings()))]
    assert [key for key in keys if f"`{key}`" not in page] == []
