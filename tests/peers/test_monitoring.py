"""The alerts and the dashboard, against a real Prometheus that scrapes two nodes of one site."""

import contextlib
import math
import re
import signal
import subprocess
import time

import pytest
import yaml

from hamsift.features import new_learner
from hamsift.quality.threshold import calibrate
from hamsift.settings import load_settings
from tests.peers.programs import DEPLOY, require
from tests.peers.prometheus import prometheus
from tests.support.mail import mail
from tests.support.monitoring import DASHBOARD, QUERIES, RULES, filled
from tests.support.ports import free_port
from tests.support.site import Site
from tests.support.waiting import wait_for


def site_wide_names():
    manual = (DEPLOY.parent / "docs/reference/metrics.md").read_text()
    section = manual.partition("## From the ledger")[2].partition("\n## ")[0]
    return set(re.findall(r"hamsift_\w+", section))


def wait_for_scrapes(server, count):
    since = time.time()

    def scraped():
        counts = server.query(f"sum_over_time(up[{int((time.time() - since) * 1000) + 1}ms])")
        return sum(each >= count for each in counts.values()) == 3

    wait_for(scraped, "every node to be scraped", 60)


def move_to_a_budget(nodes):
    """A budget's threshold starts too high for the stories, and its forecast needs more mail."""
    for seed in range(200, 300):
        nodes[0].api("/v1/score", mail("ham", seed), "message/rfc822")
    wait_for(lambda: nodes[0].sql("SELECT count(*) FROM verdicts") == [(107,)], "the verdicts")
    learner = new_learner(load_settings(str(nodes[0].config), {}))
    with contextlib.closing(learner.db):
        learner.open()
        calibrate(learner)
    for node in nodes:
        node.set({"thresholds.spam": None}).process.send_signal(signal.SIGHUP)
        wait_for(lambda node=node: len(node.events("reloaded")) == len(node.worker_pids()))
        wait_for(lambda node=node: node.metric("recall_expected") > 0, "the forecast")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The job `hamsift` has both nodes, `hamsift-one` has one, and `hamsift-gone` is down."""
    require("prometheus")
    first, second = nodes = [Site(tmp_path_factory.mktemp("node")) for _ in range(2)]
    for node in nodes:
        node.set({"data_dir": str(first.data), "audit.daily_budget": 1e9})
    ports = [node.ports["http"] for node in nodes]
    jobs = {"hamsift": ports, "hamsift-one": ports[:1], "hamsift-gone": [free_port()]}
    try:
        with prometheus(tmp_path_factory.mktemp("prometheus"), jobs) as server:
            first.train().start()
            second.set({"workers": 2}).start()
            wait_for_scrapes(server, 1)
            second.send(mail("ham", 99))
            stories = [("spam", "spam")] * 3 + [("spam", "ham"), ("ham", "spam"), ("ham", "ham")]
            for seed, (looks, truth) in enumerate(stories, 100):
                _, verdict = first.api("/v1/score", mail(looks, seed), "message/rfc822")
                first.answer_review(verdict["id"], truth)
            move_to_a_budget(nodes)
            wait_for(lambda: second.metric("model_lessons") == 66, "the other node to follow")
            wait_for_scrapes(server, 2)
            yield server
    finally:
        for node in nodes:
            node.kill()


def test_promtool_passes_the_settings_and_every_alert():
    for arguments in ("check config prometheus.yml", "test rules alerts_test.yml"):
        command = [require("promtool"), *arguments.split()]
        result = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
    stories = yaml.safe_load((DEPLOY / "prometheus/alerts_test.yml").read_text())["tests"]
    checks = [check for story in stories for check in story["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if check["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES if rule["annotations"]["action"]}


def test_the_manual_lists_every_alert():
    manual = (DEPLOY.parent / "docs/is-it-working.md").read_text()
    assert set(re.findall(r"`(Hamsift\w+)`", manual)) == {rule["alert"] for rule in RULES}


def test_no_alert_adds_sites_together():
    for rule in RULES:
        groupings = re.findall(r"\b(?:sum|max|min|avg|count)\b ?(by \(job)?", rule["expr"])
        assert all(groupings), rule["alert"]


def test_site_wide_metrics_are_only_read_through_max():
    names = "|".join(site_wide_names())
    expressions = " ".join(each["expr"] for each in (*QUERIES, *RULES))
    guarded = rf"max(?: by \([\w, ]+\) )?\((?:increase\()?(?:{names})\b"
    assert re.search(guarded, expressions)
    assert not re.findall(rf"(?:{names})\b", re.sub(guarded, "", expressions))


def test_every_dashboard_query_draws_something(server):
    for query in QUERIES:
        series = server.query(filled(query, "hamsift"))
        assert any(map(math.isfinite, series.values())), query
        named = set(re.findall(r"{{(\w+)}}", query["legendFormat"]))
        assert all(named <= dict(labels).keys() for labels in series), query
    (sites,) = (each for each in DASHBOARD["templating"]["list"] if each["name"] == "job")
    name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", sites["query"]).groups()
    assert server.api(f"label/{label}/values", **{"match[]": name}) == ["hamsift", "hamsift-one"]


def test_a_second_node_adds_its_mail_but_does_not_double_the_site(server):
    names = site_wide_names()
    for query in QUERIES:
        if names & set(re.findall(r"\w+", query["expr"])):
            both, one = (server.query(filled(query, job)) for job in ("hamsift", "hamsift-one"))
            if "increase" in query["expr"]:
                # It extrapolates, by up to one scrape, and each target's scrapes fall differently.
                assert 6 <= sum(both.values()) < 12, query
            else:
                assert both == pytest.approx(one, nan_ok=True), query
    assert server.query('sum(hamsift_messages_total{job="hamsift"})') == {(): 107}
    assert server.query('max(hamsift_recall{job="hamsift", basis="labelled"})') == {(): 0.75}


def test_the_alerts_read_series_that_exist_and_notice_only_what_is_wrong(server):
    for rule in RULES:
        for selector in re.findall(r"hamsift_\w+(?:{[^}]*})?", rule["expr"]):
            assert server.query(selector), selector

    def raised():
        alerts = server.api("alerts")["alerts"]
        return {(alert["labels"]["alertname"], alert["labels"]["job"]) for alert in alerts}

    # One of the site's few ham was junked, which is over the budget, and 100 reviews wait.
    names = ("HamsiftHamLossOverBudget", "HamsiftNextStep", "HamsiftReviewsUnanswered")
    wrong = {(name, job) for name in names for job in ("hamsift", "hamsift-one")}
    wait_for(lambda: raised() == {("HamsiftDown", "hamsift-gone"), *wrong}, "just these alerts")
    loaded = [rule for group in server.api("rules")["groups"] for rule in group["rules"]]
    assert [rule["health"] for rule in loaded] == ["ok"] * len(RULES)
