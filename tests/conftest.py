import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.cli import OURS, Cli
from support.cluster import Cluster
from support.etcd import Etcd
from support.group import Group
from support.races import CheckedServer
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
def etcd(tmp_path):
    with Etcd(tmp_path / "etcd").running() as member:
        yield member
    shutil.rmtree(member.folder / "data", ignore_errors=True)  # It reserves 128 MB, used or not.


@pytest.fixture
def new_cluster(request, start):
    """Makes empty clusters: new_cluster().form(3, replicas=3), new_cluster(peer="redis")."""

    def make(**settings):
        if "peer" not in settings:
            settings.setdefault("cluster_etcd", request.getfixturevalue("etcd").url)
        return Cluster(start, **settings)

    return make


@pytest.fixture
def new_group(etcd, start):
    """Makes empty groups: new_group(cluster_lossless="yes").form(3)."""
    return lambda **settings: Group(start, **({"cluster_etcd": etcd.url} | settings))


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def client(server):
    return server.connect()


@pytest.fixture
def start_checked(tmp_path, points):
    with ExitStack() as stack:

        def start_server(**settings):
            server = CheckedServer(tmp_path / "checked", points, **settings)
            stack.callback(server.stop)
            return server.start()

        yield start_server


@pytest.fixture
def checked(start_checked):
    return start_checked()


@pytest.fixture
def cli_for(tmp_path):
    """Makes command-line clients, whose home is the test's folder: cli_for(port, STOCK)."""
    with ExitStack() as made:
        yield lambda port, program=OURS: made.enter_context(closing(Cli(program, port, tmp_path)))


@pytest.fixture
def cli(cli_for, server):
    return cli_for(server.port)


@pytest.fixture
def points():
    """A folder for pause points, with a path that is short enough for a socket's."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
