"""Current client libraries, unmodified. The programs that use them are in apps/."""

import pytest

from support import apps


def test_redis_py(server):
    assert apps.report(server, apps.python_with_recent_redis_py(), "redis_py_tour.py") == {
        "cache": {
            "reads": ["1", "1", "1"],
            "reads served": 1,
            "set": "2",
            "own write": "3",
            "script": "4",
            "expiry": None,
            "creation": "5",
            "flush": None,
        },
        "transaction": [1, 2, "4"],
        "lock": [True, False, False],
        "replies": {
            "hash": {"name": "朱砂"},
            "scores": [["ann", 1.5]],
            "stream": {"events": [[["1-1", {"kind": "sale"}]]]},
            "pending": 1,
        },
        "message": dict(type="pmessage", pattern="news.*", channel="news.tea", data="ready"),
    }


@pytest.mark.parametrize("protocol", ["2", "3"])
def test_ioredis(server, protocol):
    assert apps.report(server, *apps.node(), "ioredis_tour.js", protocol) == {
        "protocol": protocol,
        "hash": {"name": "朱砂"},
        "bytes": "00ff0d0a",
        "transaction": [1, "WRONGTYPE", 2],
        "spoiled": None,
        "script": [4, 5, 6],
        "scanned": 500,
        "popped": ["tasks", "wash"],
        "message": ["news", "back"],
        "quit": ["OK", "OK"],
    }


def test_node_redis(server):
    assert apps.report(server, *apps.node(), "node_redis_tour.js") == {
        "protocol": 3,
        "cached": ["1", "1"],
        "readsServed": 1,
        "invalidated": "2",
        "hash": {"name": "朱砂"},
        "scores": [{"value": "ann", "score": 1.5}],
        "stream": [{"name": "events", "messages": [{"id": "1-1", "message": {"kind": "sale"}}]}],
        "transaction": [1, "1"],
        "spoiled": True,
        "scanned": 500,
        "receivers": 1,
        "message": "ready",
    }


def test_django_redis(server):
    apps.need_debian_packages()
    assert apps.report(server, apps.DEBIAN_PYTHON, "django_cache.py") == {
        "pages": {"page:1": {"title": "朱砂"}, "page:2": [1.5, None]},
        "added": [False, True],
        "hits": 42,
        "expires": True,
        "persisted": [True, None],
        "deleted": 2,
        "keys": ["hits", "misses"],
        "locked twice": False,
        "cart": ["tea"],
        "cleared": [],
    }
    assert apps.errors_sent(server).keys() <= {"NOSCRIPT"}
