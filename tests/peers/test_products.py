"""Two products on one RabbitMQ, one PostgreSQL server and one Prometheus."""

import json
import re
import subprocess
import tomllib

import pytest
import yaml

from hamsift.settings.loader import flatten
from tests.peers.programs import DEPLOY, deployed, require
from tests.peers.prometheus import prometheus
from tests.support.mail import text
from tests.support.monitoring import QUERIES, RULES, filled
from tests.support.site import HAMSIFT, Site
from tests.support.waiting import wait_for

EXAMPLE = (DEPLOY.parent / "config/product.toml").read_text()
MANUAL = (DEPLOY.parent / "docs/running.md").read_text()
JOBS = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["scrape_configs"]
OFFER = {"text": text("spam", 1)}


@pytest.fixture
def products(tmp_path, broker, postgresql):
    """Only the blog has lessons enough to be ready."""
    sites = {name: Site(tmp_path / name) for name in ("blog", "shop")}
    try:
        for name, site in sites.items():
            own = {key: site.settings[key] for key in ("data_dir", "http.listen")}
            own |= {"amqp.url": broker.url, "ledger.url": postgresql.new_database()}
            site.set(dict(flatten(tomllib.loads(EXAMPLE.replace("blog", name)))) | own)
        sites["blog"].train()
        for site in sites.values():
            site.start()
        wait_for(lambda: all(site.metric("amqp_up") for site in sites.values()))
        yield sites
    finally:
        for site in sites.values():
            site.kill()


def test_products_share_their_servers_and_nothing_else(products, broker, tmp_path):
    blog, shop = products.values()
    to_blog, to_shop = broker.client("blog."), broker.client("shop.")
    jobs = {job["job_name"]: [products[job["job_name"][8:]].ports["http"]] for job in JOBS}
    with prometheus(tmp_path, jobs) as server:
        to_shop.publish("feedback", json.dumps(OFFER | {"label": "ham"}))
        wait_for(lambda: shop.metric("model_lessons") == 1)
        for client, copies in ((to_blog, 3), (to_shop, 1)):
            for _ in range(copies):
                client.publish("messages", json.dumps(OFFER), message_id="17")
        blogs_id = to_blog.take("spam")[0].headers["x-hamsift-id"]
        to_shop.take("ham")
        assert shop.api("/v1/feedback", {"id": blogs_id, "label": "ham"})[0] == 404
        blogs_token = (blog.data / "admin.token").read_text().strip()
        assert shop.get("/v1/counts", {"Authorization": f"Bearer {blogs_token}"})[0] == 401

        sorted_by_job = "sum by (job) (hamsift_messages_total)"
        expected = {(("job", "hamsift-blog"),): 3, (("job", "hamsift-shop"),): 1}
        wait_for(lambda: server.query(sorted_by_job) == expected, "both to be scraped")
        for job, lessons in (("hamsift-blog", 60), ("hamsift-shop", 1)):
            for name, value in (("model_lessons", lessons), ("amqp_up", 1)):
                (query,) = (each for each in QUERIES if f"hamsift_{name}" in each["expr"])
                assert sum(server.query(filled(query, job)).values()) == value

        def raised():
            alerts = server.api("alerts")["alerts"]
            return {(alert["labels"]["alertname"], alert["labels"]["job"]) for alert in alerts}

        untrained = {(name, "hamsift-shop") for name in ("HamsiftModelNotReady", "HamsiftNextStep")}
        wait_for(lambda: raised() == untrained, "the shop's alerts")
        shop.kill()
        wait_for(lambda: raised() == {("HamsiftDown", "hamsift-shop")}, "only the shop to be down")
        to_blog.publish("messages", json.dumps({"text": text("ham", 1)}))
        to_blog.take("ham")


def test_no_panel_or_alert_adds_products_together():
    for query in QUERIES:
        for labels in re.findall(r"\b(?:hamsift_\w+|up)\b({[^}]*})?", query["expr"]):
            assert 'job="$job"' in labels, query
    grouping = r"\b(?:sum|max|min|avg|count|topk|bottomk|on)\b\s*(?:by\s*)?\(([^()]*)"
    for rule in RULES:
        for labels in re.findall(grouping, rule["expr"]):
            assert "job" in labels.replace(",", " ").split(), rule


def test_the_template_is_the_single_unit_with_a_products_own_paths(tmp_path):
    def lines(unit):
        return [line for line in unit.splitlines() if not line.startswith(("#", "Description"))]

    template = deployed("systemd/hamsift@.service", {})
    single = template.replace("hamsift-%i", "hamsift").replace("%i", "hamsift")
    assert lines(single) == lines(deployed("systemd/hamsift.service", {}))
    state = re.search(r"StateDirectory=(.*)", template)[1].replace("%i", "blog")
    assert tomllib.loads(EXAMPLE)["data_dir"] == f"/var/lib/{state}"

    (tmp_path / "hamsift@.service").write_text(
        template.replace("/opt/hamsift/bin/hamsift", HAMSIFT)
    )
    command = [require("systemd-analyze"), "verify", tmp_path / "hamsift@blog.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "hamsift@" in result.stderr) == (0, False), result.stderr
