"""Tests are kept apart from each other, and from the machine's settings and ledger."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from hamsift.settings import load_settings, loader
from tests.support.isolation import hide_the_machine
from tests.support.ports import free_port
from tests.support.scratch import Scratch

PRODUCTION = "postgresql://hamsift@127.0.0.1:1/production"


@pytest.fixture
def system_file(tmp_path, monkeypatch):
    (path := tmp_path / "hamsift.toml").write_text(f'ledger.url = "{PRODUCTION}"')
    monkeypatch.setattr(loader, "SYSTEM_FILE", path)
    monkeypatch.setenv("HAMSIFT_LEDGER__URL", PRODUCTION)
    monkeypatch.delenv("HAMSIFT_CONFIG")
    assert load_settings(None, {}).ledger.url == PRODUCTION
    return path


def test_a_scratch_ledger_ignores_the_system_file(system_file, tmp_path):
    scratch = Scratch({"DATA_DIR": tmp_path / "data"})
    scratch.close()
    assert (tmp_path / "data/ledger.sqlite3").exists()


def test_neither_a_test_nor_a_command_that_it_starts_sees_the_machine(system_file, tmp_path):
    command = (
        "import sys, pathlib; from hamsift.settings import loader;"
        f"loader.SYSTEM_FILE = pathlib.Path({str(system_file)!r});"
        "from hamsift.cli.main import main; sys.exit(main())"
    )
    with pytest.MonkeyPatch.context() as patch:
        hide_the_machine(patch, tmp_path)
        assert load_settings(None, {}).ledger.url == load_settings().ledger.url == ""
        printed = subprocess.check_output([sys.executable, "-c", command, "check"], text=True)
    settings = tomllib.loads(printed)
    assert settings["ledger"]["url"] == ""
    assert settings["data_dir"].startswith(str(tmp_path))


def test_every_test_runs_that_way(private_home):
    assert (os.environ["HOME"], os.environ["HAMSIFT_CONFIG"]) == (private_home, os.devnull)


def test_two_processes_are_never_given_the_same_port():
    ours = {free_port() for _ in range(500)}
    command = "from tests.support.ports import *; print(*(free_port() for _ in range(500)))"
    printed = subprocess.check_output(
        [sys.executable, "-c", command], cwd=Path(__file__).parents[1]
    )
    theirs = set(map(int, printed.split()))
    assert len(ours | theirs) == 1000
