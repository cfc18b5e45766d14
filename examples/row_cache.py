"""Database rows that workers copy into the cache on a schedule, so that readers never wait."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

from redis import Redis

Row = dict[str, Any]

# Versions come from one counter. Starting at the newest shuts out loads that began earlier.
SCHEDULE = """
local due, versions, plan = KEYS[1], KEYS[2], KEYS[3]
redis.call('HSET', plan, 'every_ms', ARGV[2], 'version', redis.call('INCR', versions))
redis.call('ZADD', due, 0, ARGV[1])
"""

# Books the next refresh before loading, so no other worker takes this one and a crash skips one.
CLAIM = """
local due, versions = KEYS[1], KEYS[2]
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
local id = redis.call('ZRANGEBYSCORE', due, '-inf', now_ms, 'LIMIT', 0, 1)[1]
if not id then return false end
redis.call('ZADD', due, now_ms + redis.call('HGET', 'row:plan:' .. id, 'every_ms'), id)
return {id, redis.call('INCR', versions)}
"""

# A slow load neither overwrites a later one nor brings back a row that was unscheduled.
STORE = """
local plan, value, version = KEYS[1], KEYS[2], ARGV[1]
local stored, every_ms = unpack(redis.call('HMGET', plan, 'version', 'every_ms'))
if stored and tonumber(stored) < tonumber(version) then
    redis.call('HSET', plan, 'version', version)
    redis.call('SET', value, ARGV[2], 'PX', 3 * every_ms)
end
"""

DUE, VERSIONS = "row:due", "row:versions"


class RowCache:
    def __init__(self, redis: Redis[str]) -> None:
        self.redis = redis
        self._schedule = redis.register_script(SCHEDULE)
        self._claim = redis.register_script(CLAIM)
        self._store = redis.register_script(STORE)

    def schedule(self, id: str, every: float) -> None:
        if every < 0.001:
            raise ValueError("the interval must be at least a millisecond")
        self._schedule([DUE, VERSIONS, f"row:plan:{id}"], [id, int(every * 1000)])

    def unschedule(self, id: str) -> None:
        self.redis.pipeline().zrem(DUE, id).delete(f"row:plan:{id}", f"row:value:{id}").execute()

    def get(self, id: str) -> Row | None:
        row: Row | None = json.loads(self.redis.get(f"row:value:{id}") or "null")
        return row

    def refresh_next(self, load: Callable[[str], Row | None]) -> bool:
        """Workers call this in a loop, and sleep a little when it says that nothing was due."""
        claim = self._claim([DUE, VERSIONS])
        if claim is None:
            return False
        id, version = claim
        self._store([f"row:plan:{id}", f"row:value:{id}"], [version, json.dumps(load(id))])
        return True


if __name__ == "__main__":
    database = {"kettle": {"stock": 7}}
    cache = RowCache(Redis.from_url(sys.argv[1], decode_responses=True))
    cache.schedule("kettle", every=60)
    print("before the worker:", cache.get("kettle"))
    cache.refresh_next(database.get)
    print("after the worker:", cache.get("kettle"))
    cache.unschedule("kettle")
