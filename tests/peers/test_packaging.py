"""What can be checked of the unit and the container without running systemd or Docker."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import yaml
from hatchling.builders.wheel import WheelBuilder

from hamsift.system.errors import SettingsError
from tests.peers.postfix import deployed
from tests.peers.programs import DEPLOY, require
from tests.support.commands import run_command
from tests.support.setting_up import set_up, settings_of
from tests.support.site import HAMSIFT

CONTAINER = DEPLOY / "container"
SERVICES = yaml.safe_load((CONTAINER / "compose.yml").read_text())["services"]
DOCKERFILE = (CONTAINER / "Dockerfile").read_text().replace("\\\n", " ")


def instructions(name):
    return [shlex.split(rest) for rest in re.findall(rf"(?m)^{name} (.*)", DOCKERFILE)]


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    analyze = require("systemd-analyze")
    unit = set_up(tmp_path, {"data_dir": "/srv/100% mail"}, "systemd") / "hamsift.service"
    assert f"ExecStart={HAMSIFT} serve\n" in unit.read_text()
    assert ' "-/srv/100%% mail"\n' in unit.read_text()
    result = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert (result.returncode, unit.name in result.stderr) == (0, False), result.stderr
    exposure = [analyze, "security", "--offline=true", "--threshold=20", unit]
    subprocess.run(exposure, check=True)
    assert f"RestartPreventExitStatus={SettingsError.exit_status}\n" in unit.read_text()


def test_the_containers_environment_loads(site):
    image = dict(word.split("=", 1) for words in instructions("ENV") for word in words)
    del image["PATH"]
    composed = SERVICES["hamsift"]["environment"]
    filled = {name: re.sub(r"\$\{.*?\}", "secret", value) for name, value in composed.items()}
    shown = site.run("check", env=image | filled).stdout
    assert "@rabbitmq/" in shown
    for published in SERVICES["hamsift"]["ports"]:
        assert f'listen = "0.0.0.0:{published.rpartition(":")[2]}"' in shown


def test_the_image_is_built_from_files_that_are_there():
    allowed = (DEPLOY.parent / ".dockerignore").read_text().split()
    for *sources, _ in instructions("COPY"):
        for source in [] if sources[0].startswith("--from") else sources:
            assert (DEPLOY.parent / source).exists()
            assert f"!{source}" in allowed


def test_ports_stay_on_loopback_and_mounted_files_exist():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        for source in (volume.partition(":")[0] for volume in service["volumes"]):
            assert not source.startswith(".") or (CONTAINER / source).is_file(), source


def test_prometheus_and_grafana_find_what_they_read(tmp_path):
    mounts = (volume.split(":") for volume in SERVICES["prometheus"]["volumes"])
    inside = {target: CONTAINER / source for source, target, *mode in mounts if mode}
    config = tmp_path / "prometheus.yml"
    config.write_text(deployed("container/prometheus.yml", inside))
    subprocess.run([require("promtool"), "check", "config", config], check=True)

    (source,) = yaml.safe_load(deployed("grafana/datasource.yml", {}))["datasources"]
    assert urlsplit(source["url"]).netloc == "prometheus:9090"
    (provider,) = yaml.safe_load(deployed("grafana/dashboards.yml", {}))["providers"]
    wanted = f"dashboard.json:{provider['options']['path']}/"
    assert any(wanted in volume for volume in SERVICES["grafana"]["volumes"])


def test_the_wheel_carries_every_example(tmp_path):
    (wheel,) = WheelBuilder(str(DEPLOY.parent)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "a" / "installed")
    command = [sys.executable, "-m", "hamsift", "setup", "examples", "--output", "out"]
    environment = {"PYTHONPATH": str(installed), "HAMSIFT_CONFIG": os.devnull}
    (installed / "hamsift/shipped/config/only-here").touch()
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    (tmp_path / "out/config/only-here").unlink()
    for folder in ("config", "deploy"):
        subprocess.run(
            ["diff", "-r", DEPLOY.parent / folder, tmp_path / "out" / folder], check=True
        )
    assert os.access(tmp_path / "out/deploy/dovecot/hamsift-report", os.X_OK)


def test_a_changed_file_is_replaced_only_by_force(tmp_path):
    settings = {"spamd.listen": "[::1]:783"}
    main = set_up(tmp_path, settings, "exim") / "main.conf"
    assert "spamd_address = ::::1 783\n" in main.read_text()
    main.write_text("mine")
    result = run_command(settings_of(settings), "setup", "exim", "--output", tmp_path)
    assert (result.status, main.read_text()) == (1, "mine")
    set_up(tmp_path, settings, "exim", "--force")
    assert main.read_text() != "mine"
