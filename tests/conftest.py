import pytest

from harness.server import TIMEOUT_SECONDS, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `goldless serve` with no API keys, shared by every test that leaves it running."""
    # With the default `quick_seconds`, a job's priority and attempts would depend on the machine's speed.
    with Server(tmp_path_factory.mktemp("server"), drain_seconds=1, quick_seconds=TIMEOUT_SECONDS) as instance:
        yield instance


@pytest.fixture(scope="session")
def postgres():
    from tests.support.databases import Postgres

    with Postgres() as instance:
        yield instance
