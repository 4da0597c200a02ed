"""Real PostgreSQL and Redis servers on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import redis

from harness.server import TIMEOUT_SECONDS, reserve_port, wait_until
from tests.support.programs import require_program


class _Daemon:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()


class Postgres(_Daemon):
    def __init__(self):
        self.port, self._bin_directory = reserve_port(), Path(require_program("initdb")).resolve().parent
        # PostgreSQL does not run as root, and only its owner can access pytest's temporary directory.
        self._directory = tempfile.mkdtemp(prefix="postgres-")
        self._options = {"cwd": self._directory, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._directory, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = [
            self._bin_directory / "initdb",
            "-D",
            self._directory,
            "-U",
            "goldless",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*initdb, "--locale=C"], check=True, **self._options)

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._directory)

    def start(self):
        command = [
            self._bin_directory / "postgres",
            "-D",
            self._directory,
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
        ]
        self._process = subprocess.Popen(command, **self._options)
        wait_until(self._is_responding)

    def crash(self):
        """Stop without a checkpoint, so that the next start runs crash recovery."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(TIMEOUT_SECONDS)

    @contextmanager
    def pause(self):
        """Suspend every process of the server. The kernel keeps its connections open."""
        (postmaster := psutil.Process(self._process.pid)).suspend()
        processes = [*postmaster.children(), postmaster]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def create_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._make_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._make_url(name)

    def _make_url(self, name):
        return f"postgresql://goldless@127.0.0.1:{self.port}/{name}"

    def _is_responding(self):
        assert self._process.poll() is None, "PostgreSQL has stopped"
        with suppress(psycopg.OperationalError), psycopg.connect(self._make_url("postgres")):
            return True


class Redis(_Daemon):
    """Has no persistence, so a crash loses the whole queue."""

    def __init__(self):
        self.port, self._program = reserve_port(), require_program("redis-server")
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self._is_responding)

    def crash(self):
        self._process.kill()
        self._process.wait(TIMEOUT_SECONDS)

    def list_keys(self):
        with redis.Redis(port=self.port) as client:
            return client.keys()

    def _is_responding(self):
        with suppress(redis.ConnectionError), redis.Redis(port=self.port) as client:
            return client.ping()
