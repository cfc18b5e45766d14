"""Redis's own tools and redis-py, unmodified."""

import subprocess

import redis


def tool(name, server, *arguments, feed=None):
    command = [name, "-h", "127.0.0.1", "-p", str(server.port), *arguments]
    return subprocess.run(command, input=feed, capture_output=True, text=True, check=True).stdout


def test_redis_cli(server):
    assert tool("redis-cli", server, "ZADD", "board", "1.5", "ann") == "1\n"
    assert tool("redis-cli", server, "-3", "ZSCORE", "board", "ann") == "1.5\n"
    assert "errors: 0, replies: 2" in tool("redis-cli", server, "--pipe", feed="INCR n\r\n" * 2)
    assert sorted(tool("redis-cli", server, "--scan").split()) == ["board", "n"]
    assert "Biggest   zset found" in tool("redis-cli", server, "--bigkeys")


def test_redis_benchmark(server, client):
    tests = "ping,set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset"
    output = tool(
        "redis-benchmark", server, "-n", "800", "-c", "8", "-P", "4", "-t", tests, "--csv"
    )
    assert output.count("\n") == 16
    assert int(client("GET", "counter:__rand_int__")) >= 800
    assert client.info("stats")["total_error_replies"] == 0


def test_redis_py(server):
    with redis.Redis("127.0.0.1", server.port, db=2, decode_responses=True) as client:
        client.hset("user", mapping={"name": "Ann", "visits": 1})
        with client.pipeline() as transaction:
            assert transaction.hincrby("user", "visits").hgetall("user").execute() == [
                2,
                {"name": "Ann", "visits": "2"},
            ]
        assert list(client.scan_iter()) == ["user"]
        assert client.info()["db2"]["keys"] == 1
        assert client.client_list()[-1]["db"] == "2"
