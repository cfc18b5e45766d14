"""A cache that keeps the pages of the most viewed items only."""

from __future__ import annotations

import secrets
import sys
from collections.abc import Callable

from redis import Redis

# Counts the view, and returns {body, edition}. There is an edition if the page is worth caching.
VIEW = """
local views, halved, page, item = KEYS[1], KEYS[2], KEYS[3], ARGV[1]
local top, ttl_ms, new_edition = tonumber(ARGV[2]), ARGV[3], ARGV[4]
if redis.call('SET', halved, 1, 'NX', 'EX', 300) then -- Old favourites fade.
    redis.call('ZUNIONSTORE', views, 1, views, 'WEIGHTS', 0.5)
end
if not redis.call('ZSCORE', views, item) and redis.call('ZCARD', views) >= 10 * top then
    -- A newcomer takes over the lowest count, or a full table would shut it out for good.
    redis.call('ZADD', views, redis.call('ZPOPMIN', views)[2], item)
end
redis.call('ZINCRBY', views, 1, item)
local runner_up = redis.call('ZREVRANGE', views, top, top)[1] -- It may just have been overtaken.
if runner_up then redis.call('DEL', 'page:item:' .. runner_up) end
if redis.call('ZREVRANK', views, item) < top
    and redis.call('HSETNX', page, 'edition', new_edition) == 1 then
    redis.call('PEXPIRE', page, ttl_ms)
end
return redis.call('HMGET', page, 'body', 'edition')
"""

# A page that was invalidated while it was being rendered has another edition by now, or none.
STORE = """
if redis.call('HGET', KEYS[1], 'edition') == ARGV[1] then
    redis.call('HSET', KEYS[1], 'body', ARGV[2])
end
"""


class PageCache:
    def __init__(self, redis: Redis[str], top: int = 1000, ttl: float = 300) -> None:
        if top < 1:
            raise ValueError("top must be at least 1")
        self.redis, self.top, self.ttl_ms = redis, top, int(ttl * 1000)
        self._view = redis.register_script(VIEW)
        self._store = redis.register_script(STORE)

    def get(self, item: str, render: Callable[[str], str]) -> str:
        page = f"page:item:{item}"
        body, edition = self._view(
            ["page:views", "page:halved", page], [item, self.top, self.ttl_ms, secrets.token_hex(8)]
        )
        if body is None:
            body = render(item)
            if edition:
                self._store([page], [edition, body])
        return str(body)

    def invalidate(self, item: str) -> None:
        """Call this after the item's change is committed."""
        self.redis.delete(f"page:item:{item}")


if __name__ == "__main__":

    def render(item: str) -> str:
        print("rendering", item)
        return f"<h1>{item}</h1>"

    cache = PageCache(Redis.from_url(sys.argv[1], decode_responses=True))
    for _ in range(2):
        print(cache.get("kettle", render))
    cache.invalidate("kettle")
