"""Checks of the Compose file and the Kubernetes manifests that need no container engine or cluster."""

import math
import os
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from goldless.cli import main
from goldless.jobs.record import QUEUE_NAMES
from goldless.settings import Settings
from harness.jobs import make_small_job
from harness.server import GOLDLESS, Client, Server, Worker
from tests.support.databases import Postgres

PROJECT_DIRECTORY = Path(__file__).parents[2]
DEPLOY_DIRECTORY = PROJECT_DIRECTORY / "deploy"
DOCKERFILE = (PROJECT_DIRECTORY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((DEPLOY_DIRECTORY / "compose.yaml").read_text())["services"]
KUSTOMIZATION = yaml.safe_load((DEPLOY_DIRECTORY / "kubernetes/kustomization.yaml").read_text())
OBJECTS = {
    (manifest["kind"], manifest["metadata"]["name"]): manifest
    for name in KUSTOMIZATION["resources"]
    for manifest in yaml.safe_load_all((DEPLOY_DIRECTORY / "kubernetes" / name).read_text())
}


def get_compose_config(role):
    """Return the arguments, the environment and the seconds between SIGTERM and SIGKILL."""
    service = SERVICES[role]
    return service["command"], service["environment"], int(service["stop_grace_period"].removesuffix("s"))


def get_kubernetes_config(role):
    pod = OBJECTS["Deployment", f"goldless-{role}"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    environment = {variable["name"]: variable.get("value", "from a Secret") for variable in container["env"]}
    return container["args"], environment, pod["terminationGracePeriodSeconds"]


@pytest.mark.parametrize("key", [key for key in OBJECTS if key[0] != "ScaledObject"], ids=str)
def test_kubernetes_objects_match_api_schema(key):
    kubernetes_validate.validate(OBJECTS[key], "1.33", strict=True)


@pytest.mark.parametrize("get_container_config", [get_compose_config, get_kubernetes_config])
@pytest.mark.parametrize("role", ["api", "worker"])
def test_settings_exist_and_grace_period_exceeds_drain_timeout(get_container_config, role, monkeypatch):
    (name, *arguments), environment, grace_period = get_container_config(role)
    command = main.get_command(None, name)
    settings = {variable for variable in environment if variable.startswith("GOLDLESS_")}
    assert settings <= {option.envvar for option in command.params}
    for variable in settings:
        monkeypatch.setenv(variable, environment[variable])
    assert command.make_context(name, arguments).params["drain_seconds"] + 10 <= grace_period


def test_cross_references_are_consistent():
    assert SERVICES["api"]["image"] == f"goldless:{version('goldless')}"
    assert KUSTOMIZATION["images"][0]["newTag"] == version("goldless")
    labels = OBJECTS["Deployment", "goldless-api"]["spec"]["template"]["metadata"]["labels"]
    assert OBJECTS["Service", "goldless-api"]["spec"]["selector"] == labels
    scaler = OBJECTS["ScaledObject", "goldless-worker"]["spec"]
    assert ("Deployment", scaler["scaleTargetRef"]["name"]) in OBJECTS
    assert scaler["triggers"][0]["metadata"]["threshold"] == get_kubernetes_config("worker")[1]["GOLDLESS_WORKERS"]
    mounts = [volume.partition(":")[0] for service in SERVICES.values() for volume in service.get("volumes", [])]
    assert all((DEPLOY_DIRECTORY / source).exists() for source in mounts if source.startswith("."))


def test_pods_fit_default_postgres_connections_during_rolling_update():
    def count_connections(role, pod_count, processes_per_pod):
        pool_size = int(get_kubernetes_config(role)[1]["GOLDLESS_DATABASE_POOL_SIZE"])
        # The default maxSurge is 25%. Beside its pool, a process has one connection for LISTEN and one per queue.
        return math.ceil(1.25 * pod_count) * processes_per_pod * (pool_size + 1 + len(QUEUE_NAMES))

    api_count = OBJECTS["Deployment", "goldless-api"]["spec"]["replicas"]
    worker_count = OBJECTS["ScaledObject", "goldless-worker"]["spec"]["maxReplicaCount"]
    total = count_connections("api", api_count, Settings().api_processes) + count_connections("worker", worker_count, 1)
    assert total <= 100 - 3  # max_connections, less superuser_reserved_connections


def test_compose_settings_run_job_and_pass_health_check(tmp_path):
    health_command = re.search(r"HEALTHCHECK.*\n\s+CMD (.*)", DOCKERFILE)[1]

    def is_healthy(port):
        environment = {"PATH": f"{Path(GOLDLESS).parent}:{os.defpath}", "GOLDLESS_PORT": str(port)}
        return subprocess.run(health_command, shell=True, env=environment, capture_output=True).returncode == 0

    with Postgres() as postgres:
        overrides = {"GOLDLESS_DATABASE_URL": postgres.create_database(), "GOLDLESS_METRICS_HOST": "127.0.0.1"}
        api = Server(tmp_path / "api", environment=get_compose_config("api")[1] | overrides)
        worker = Worker(tmp_path / "worker", environment=get_compose_config("worker")[1] | overrides)
        worker.environment["GOLDLESS_METRICS_PORT"] = str(worker.port)
        key = api.run_cli("keys", "create", "laboratory").stdout.strip()
        with api, worker:
            assert Client(api.port, key).run_job(make_small_job())["result"]["verdict"]["usable"]
            assert is_healthy(api.port)
            assert is_healthy(worker.port)
        assert not is_healthy(api.port)
