"""Files that each release wrote open whole. support/formats.py says how they are made."""

import gzip
import json
import shutil

import pytest

from support.formats import describe_data, describe_setup
from support.server import ROOT

VERSIONS = sorted((ROOT / "tests/formats").iterdir())


@pytest.fixture(params=VERSIONS, ids=lambda version: version.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "files")


@pytest.fixture
def expected(folder):
    return json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))


def test_snapshot_opens_whole(start, folder, expected):
    assert describe_data(start(folder=folder)) == expected["data"]


def test_log_opens_whole_and_goes_on(start, folder, expected):
    (folder / "dump.rdb").unlink()
    server = start(folder=folder, appendonly="yes")
    assert describe_data(server) == expected["data"]
    assert server.connect()("SET", "added", 1) == "OK"
    server.stop()
    server.start()
    assert server.connect()("DEL", "added") == 1
    assert describe_data(server) == expected["data"]


def test_config_and_acl_files_mean_the_same(start, folder, expected):
    client = start(folder=folder, config=folder / "cinnabar.conf").connect()
    assert describe_setup(client) == {name: expected[name] for name in ("users", "settings")}
