from threading import Barrier

import pytest
from redis import Redis

from support.server import in_parallel


@pytest.fixture
def url(server):
    return f"redis://127.0.0.1:{server.port}"


@pytest.fixture
def redis(url):
    """Each thread that uses it gets a connection of its own."""
    client = Redis.from_url(url, decode_responses=True)
    yield client
    client.connection_pool.disconnect()


@pytest.fixture
def race():
    """race(job, n) has each of several clients run job(0) to job(n - 1), and lists all results."""

    def run(job, rounds, clients=6):
        start = Barrier(clients)

        def client():
            start.wait()
            return [job(round) for round in range(rounds)]

        return [result for results in in_parallel(*[client] * clients) for result in results]

    return run
