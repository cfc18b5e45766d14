"""What applications do with redis-py, over RESP3."""

import asyncio
import json
import os
import time

import redis
import redis.asyncio
from redis.cache import CacheConfig

URL = os.environ["REDIS_URL"]
OPTIONS = {"protocol": 3, "decode_responses": True}
client = redis.Redis.from_url(URL, **OPTIONS)


def client_side_cache():
    cached = redis.Redis.from_url(URL, **OPTIONS, cache_config=CacheConfig())

    def after(change):
        """The first value to differ from the cached one. Without an invalidation, none will."""
        stale = cached.get("price")
        change()
        while (value := cached.get("price")) == stale:
            time.sleep(0.005)
        return value

    client.set("price", "1")
    return {
        "reads": [cached.get("price") for _ in range(3)],
        "reads served": client.info("commandstats")["cmdstat_get"]["calls"],
        "set": after(lambda: client.set("price", "2")),
        "own write": after(lambda: cached.incr("price")),
        "script": after(lambda: client.eval("redis.call('INCR', 'price')", 0)),
        "expiry": after(lambda: client.pexpire("price", 20)),
        "creation": after(lambda: client.mset({"price": "5", "other": "6"})),
        "flush": after(client.flushall),
    }


def transaction():
    seen = []

    def double(pipeline):
        seen.append(int(pipeline.get("stock")))
        if len(seen) == 1:
            client.incr("stock")  # This spoils the first attempt.
        pipeline.multi()
        pipeline.set("stock", seen[-1] * 2)

    client.set("stock", 1)
    client.transaction(double, "stock")
    return [*seen, client.get("stock")]


def lock():
    with client.lock("lock", timeout=100) as held:
        during = [held.extend(100), client.lock("lock").acquire(blocking=False)]
    return [*during, held.locked()]


def typed_replies():
    client.hset("user", mapping={"name": "朱砂"})
    client.zadd("board", {"ann": 1.5})
    client.xadd("events", {"kind": "sale"}, id="1-1")
    client.xgroup_create("events", "group", id="0")
    return {
        "hash": client.hgetall("user"),
        "scores": client.zrange("board", 0, -1, withscores=True),
        "stream": client.xreadgroup("group", "reader", {"events": ">"}),
        "pending": client.xpending("events", "group")["pending"],
    }


async def message():
    async with redis.asyncio.from_url(URL, **OPTIONS) as own, own.pubsub() as subscriber:
        await subscriber.psubscribe("news.*")
        await subscriber.get_message(timeout=None)
        await own.publish("news.tea", "ready")
        return await subscriber.get_message(timeout=None)


report = {
    "cache": client_side_cache(),
    "transaction": transaction(),
    "lock": lock(),
    "replies": typed_replies(),
    "message": asyncio.run(message()),
}
print(json.dumps(report))
