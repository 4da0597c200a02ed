"""Real `goldless serve` and `goldless worker` processes, and a small client for them."""

import atexit
import http.client
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

GOLDLESS = str(Path(sys.executable).with_name("goldless"))
TIMEOUT_SECONDS = 300
"""Only bounds a test that would otherwise hang. No passing test depends on it."""


_reservations = ExitStack()
atexit.register(_reservations.close)


def reserve_port():
    """Return a port on which a server can listen with SO_REUSEADDR, and that the kernel assigns to no other socket."""
    reservation = _reservations.enter_context(socket.socket())
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation.getsockname()[1]


def wait_until(condition, timeout=TIMEOUT_SECONDS, interval=0.05):
    """Return the first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition still false after {timeout} seconds"
        time.sleep(interval)
    return value


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _reject_json_constant(constant):
    raise ValueError(f"{constant} is not JSON")


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_constant=_reject_json_constant)

    @property
    def text(self):
        return self.body.decode()


@dataclass
class Client:
    port: int
    key: str | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, method, path, document=None, *, body=None, headers=None, wait=None):
        """Send `document` as JSON, or `body` unchanged."""
        default_headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if wait:
            default_headers["Prefer"] = f"wait={wait}"
        if document is not None:
            body, default_headers["Content-Type"] = json.dumps(document).encode(), "application/json"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=(wait or 0) + TIMEOUT_SECONDS)
        try:
            connection.request(method, path, body, {**default_headers, **(headers or {})})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, document=None, **options):
        return self.request("POST", path, document, **options)

    def upload(self, path, content, *, wait=None, headers=None, **json_parts):
        """POST a form with `content` as the part `file`, and a JSON part for each other keyword."""
        boundary = uuid.uuid4().hex
        parts = [(f'name="{name}"', json.dumps(value).encode()) for name, value in json_parts.items()]
        parts.append(('name="file"; filename="upload"', content))
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + value + b"\r\n"
            for names, value in parts
        )
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", **(headers or {})}
        return self.post(path, body=body + f"--{boundary}--\r\n".encode(), headers=headers, wait=wait)

    def submit_job(self, document, **options):
        """Return the id of a job that must be accepted."""
        response = self.post("/v1/jobs", document, **options)
        assert response.status in (200, 202), response.text
        return response.json["id"]

    def get_job(self, job_id, wait=None):
        response = self.get(f"/v1/jobs/{job_id}", wait=wait)
        assert response.status == 200, response.text
        return response.json

    def run_job(self, document):
        """Return a job that must succeed."""
        job = self.get_job(self.submit_job(document), wait=TIMEOUT_SECONDS)
        assert job["status"] == "succeeded", job
        return job

    def get_metric(self, name, **labels):
        """Return the sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for processes in families for sample in processes.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def write_launcher(directory, script):
    """Return a `program` for `Server`: a shell script, in which "$GOLDLESS" is the real command."""
    path = Path(directory) / "launcher"
    path.write_text(f"#!/bin/sh\nexport GOLDLESS={shlex.quote(GOLDLESS)}\n{script}\n")
    path.chmod(0o700)
    return str(path)


def install_backends(directory, source, **class_names):
    """Write a plug-in that registers each class of `source` as a backend. Return an `environment` for `Server`."""
    (directory / "plugin.py").write_text(source)
    (metadata := directory / "plugin-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    entry_points = "".join(f"{name} = plugin:{class_name}\n" for name, class_name in class_names.items())
    (metadata / "entry_points.txt").write_text(f"[goldless.backends]\n{entry_points}")
    return {"PYTHONPATH": str(directory)}


class Server(Client):
    """A context manager. Keyword arguments are settings: `Server(directory, max_queue=2)` sets GOLDLESS_MAX_QUEUE."""

    command, port_setting, probe_path = "serve", "port", "/healthz"

    def __init__(self, directory, *, program=GOLDLESS, environment=None, **settings):
        super().__init__(reserve_port())
        self.data_dir, self.log_path = Path(directory) / "data", Path(directory) / f"{self.command}-{self.port}.log"
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        settings = {"data_dir": self.data_dir, self.port_setting: self.port, "workers": 2, **settings}
        self.program = program
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("GOLDLESS_")},
            **{f"GOLDLESS_{name.upper()}": str(value) for name, value in settings.items()},
            **(environment or {}),
        }
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log_path.open("ab") as log:
            self.process = psutil.Popen([self.program, self.command], env=self.environment, stdout=log, stderr=log)
        try:
            wait_until(self._is_responding)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_responding(self):
        assert self.process.poll() is None, self.log_path.read_text()
        with suppress(OSError):
            return self.get(self.probe_path).status == 200
        return False

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.kill()

    def kill(self):
        """Send SIGKILL to every process of this server, after SIGSTOP so that none can react to the others."""
        if self.process.poll() is None:
            processes = [self.process, *self.process.children(recursive=True)]
            for signal_number in (signal.SIGSTOP, signal.SIGKILL):
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        process.send_signal(signal_number)
            self.process.wait(TIMEOUT_SECONDS)

    def find_log_entries(self, **fields):
        return [entry for entry in self.read_log() if fields.items() <= entry.items()]

    def run_cli(self, *arguments):
        """Run another goldless command with this server's settings."""
        command = [self.program, *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)

    def create_client(self, key_name):
        """Create an API key, and return a client that sends it."""
        process = self.run_cli("keys", "create", key_name)
        assert process.returncode == 0, process.stderr
        return Client(self.port, process.stdout.strip())

    def read_log(self):
        return [json.loads(line) for line in self.log_path.read_text().split("\n")[:-1]]

    def list_temporary_files(self):
        """Return the files that jobs have left in the scratch directory and in the runtime directory."""
        metrics_file = next(Path(mapping.path) for mapping in self.process.memory_maps() if ".live/" in mapping.path)
        files = [path for path in metrics_file.parent.rglob("*") if path.is_file() and path.suffix != ".db"]
        return [*files, *self.data_dir.glob("scratch/*/attempt-*")]

    def get_process(self, role):
        """Return the current process of the role "api" (gunicorn's arbiter) or "worker"."""
        pids = [entry["role_pid"] for entry in self.read_log() if entry.get("role") == role and "role_pid" in entry]
        return psutil.Process(pids[-1])


class Worker(Server):
    """`goldless worker`; of the client methods, only `get_metric` works."""

    command, port_setting, probe_path = "worker", "metrics_port", "/metrics"
