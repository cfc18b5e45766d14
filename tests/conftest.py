import pytest

from support.server import Server, peer_program


@pytest.fixture
def start(tmp_path):
    """Starts servers, which stop when the test ends: start(databases=4), start(peer="redis")."""
    servers = []

    def start_server(peer=None, folder=None, **settings):
        if peer:
            settings["binary"] = peer_program(peer)
        servers.append(Server(folder or tmp_path / f"server{len(servers)}", **settings))
        return servers[-1].start()

    yield start_server
    failures = []
    for server in reversed(servers):
        try:
            server.stop()
        except Exception as failure:  # The others must still be stopped.
            failures.append(failure)
    if failures:
        raise failures[0]


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def client(server):
    return server.connect()
