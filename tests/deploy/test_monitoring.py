"""The alert rules, the dashboard and the autoscaler query only metrics that the service exposes."""

import base64
import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from harness.jobs import make_long_job, make_small_job, make_unusable_job
from harness.server import Client, Server, reserve_port, wait_until
from tests.support.programs import require_program

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"
RULES = yaml.safe_load((DEPLOY_DIRECTORY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY_DIRECTORY / "grafana/dashboard.json").read_text())["panels"]
TRIGGERS = yaml.safe_load((DEPLOY_DIRECTORY / "kubernetes/autoscaler.yaml").read_text())["spec"]["triggers"]


class Prometheus(Client):
    def call_api(self, path, **arguments):
        response = self.get(f"/api/v1/{path}?{urlencode(arguments)}")
        assert response.status == 200, response.text
        return response.json["data"]

    def query(self, expression):
        return self.call_api("query", query=expression.replace("$__rate_interval", "10m"))["result"]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """A Prometheus that scraped a server after each of two rounds of jobs, so that every counter has increased."""
    executable, directory = require_program("prometheus"), tmp_path_factory.mktemp("monitoring")
    secret = f"whsec_{base64.b64encode(bytes(24)).decode()}"
    with Server(directory, workers=1, webhook_hosts="127.0.0.1", webhook_secret=secret, drain_seconds=1) as server:
        config = yaml.safe_load((DEPLOY_DIRECTORY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY_DIRECTORY / "prometheus" / name) for name in config["rule_files"]]
        (scrape,) = config["scrape_configs"]
        del scrape["dns_sd_configs"]
        scrape["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}"]}]
        (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
        client = Prometheus(reserve_port())
        options = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=db",
            f"--web.listen-address=127.0.0.1:{client.port}",
        ]
        with subprocess.Popen([executable, *options], cwd=directory) as process:
            try:
                for round_count in (1, 2):
                    run_job_of_each_outcome(server)
                    wait_until(lambda round_count=round_count: has_scraped(client, round_count))
                yield client
            finally:
                process.kill()


def run_job_of_each_outcome(server):
    # The service itself receives the webhook, and rejects it.
    server.run_job(make_small_job(webhook=f"{server.url}/healthz"))
    server.run_job(make_unusable_job())
    assert server.get_job(server.submit_job(make_long_job(time_limit=0.1)), wait=60)["status"] == "failed"


def has_scraped(client, round_count):
    try:
        if client.get("/-/ready").status != 200:
            return False
    except OSError:
        return False
    return client.query(
        f"sum(goldless_jobs_total) == {3 * round_count} and sum(goldless_webhooks_total) >= {round_count}"
    )


def run_promtool(*arguments):
    process = subprocess.run(
        [require_program("promtool"), *arguments], cwd=DEPLOY_DIRECTORY / "prometheus", capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr


def test_promtool_accepts_configuration_and_rules():
    run_promtool("check", "config", "prometheus.yml")


def test_every_alert_passes_its_unit_test():
    run_promtool("test", "rules", "alerts.test.yml")
    tested = set(re.findall(r'alertname="(\w+)"', (DEPLOY_DIRECTORY / "prometheus/alerts.test.yml").read_text()))
    assert tested == {rule["alert"] for rule in RULES}


def test_alerts_reference_existing_series_and_labels(prometheus):
    for rule in RULES:
        prometheus.query(rule["expr"])
        selectors = re.findall(r"\b(goldless_\w+|up)\b(?:\{(.*?)\})?", rule["expr"])
        assert selectors, rule["alert"]
        for name, matchers in selectors:
            series = prometheus.query(name)
            assert series, f"{rule['alert']}: no {name}"
            assert set(re.findall(r"(\w+)[=!]", matchers)) <= series[0]["metric"].keys(), rule["alert"]


def test_healthy_service_fires_no_critical_alert(prometheus):
    (group,) = prometheus.call_api("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(RULES)
    assert prometheus.query('up{job=~".*goldless.*"} == 1')
    for rule in RULES:
        if rule["labels"]["severity"] == "critical":
            assert prometheus.query(rule["expr"]) == [], rule["alert"]


def test_dashboard_queries_return_data_with_legend_labels(prometheus):
    for panel in PANELS:
        for target in panel["targets"]:
            series = [sample for sample in prometheus.query(target["expr"]) if sample["value"][1] != "NaN"]
            assert series, f"{panel['title']}: {target['expr']}"
            assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) == series[0]["metric"].keys()


def test_autoscaler_query_returns_one_sample(prometheus):
    (trigger,) = TRIGGERS
    assert [sample["value"][1] for sample in prometheus.query(trigger["metadata"]["query"])] == ["0"]
