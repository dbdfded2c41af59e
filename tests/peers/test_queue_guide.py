"""The guide to comments on a queue, followed from its own settings, commands and program."""

import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.site import TIMEOUT_SECONDS
from tests.support.terminal import PROMPT, Terminal, write_table
from tests.support.waiting import wait_for

PAGE = Path(__file__).parents[2] / "docs/queue-guide.md"
PREFIX = "guide."
OUTLETS = ("ham", "unsure", "spam", "dead")


def label_as_asked(site, arguments):
    with closing(Terminal(site, *arguments)) as sitting:
        for left in reversed(range(int(arguments[-1]))):
            sitting.press(sitting.right_key, PROMPT if left else "go on.")
        assert sitting.has_ended_well()
    return sitting.screen


def run_program(site, client, arguments):
    action = arguments[1]
    if action == "consume":
        wait_for(lambda: client.depth(*OUTLETS) == 2, "both comments to be sorted")
    said = subprocess.check_output([sys.executable, *arguments], text=True, timeout=TIMEOUT_SECONDS)
    if action == "report":
        wait_for(lambda: site.metric("reports_total", source="queue", outcome="learned"))
    return said


def test_the_guide_leads_from_no_labels_to_a_filtered_queue(site, broker, monkeypatch):
    page = PAGE.read_text().replace("amqp://guest:guest@127.0.0.1/", broker.url)

    def blocks(language):
        return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)

    monkeypatch.chdir(site.folder)
    own = f'http.listen = "{site.settings["http.listen"]}"\namqp.queue_prefix = "{PREFIX}"\n'
    Path("hamsift.toml").write_text(blocks("toml")[0] + own)
    Path("comments.py").write_text(blocks("python")[0].replace('"hamsift.', f'"{PREFIX}'))
    more = write_table(Path("more.csv"), range(150)).read_text().partition("\n")[2]
    Path("comments.csv").write_text(blocks("csv")[0] + more)
    client = broker.client(PREFIX)

    said = {}
    _install, *steps = blocks("sh")
    for line in "".join(steps).splitlines():
        match shlex.split(line):
            case ["export", setting]:
                assert setting.replace("$PWD", str(site.folder)) == f"HAMSIFT_CONFIG={site.config}"
            case ["hamsift", "label", *arguments]:
                said["label"] = label_as_asked(site, arguments)
            case ["hamsift", "serve"]:
                site.start()
                wait_for(lambda: site.metric("amqp_up"), seconds=60)
            case ["hamsift", command, *arguments]:
                said[command] = said.get(command, "") + site.run(command, *arguments).stdout
            case ["python", *arguments]:
                said[arguments[1]] = run_program(site, client, arguments)
            case _:
                raise AssertionError(f"the test does not know how to run {line}")

    assert "it took the login" in said["check"]
    assert "would now catch about" in said["label"]
    consumed = re.findall(rf'{PREFIX}(\w+) {{"message_id": "comment-(\d+)"', said["consume"])
    assert consumed == [("ham", "18"), ("spam", "17")]
    assert "as spam" in said["explain"]
    assert "for a budget of 1 % of ham lost" in said["stats"]
    assert "today" in said["what-if"]
    assert site.run("export", "verdicts").stdout == ""
    assert (site.data / "admin.token").exists()
