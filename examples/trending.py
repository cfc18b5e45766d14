"""Each hour's most frequent searches on a Top-K sketch, however many different ones there are."""

from __future__ import annotations

import sys
from datetime import datetime, timezone

from redis import Redis

KEPT_SECONDS = 48 * 3600

RECORD = """
if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('TOPK.RESERVE', KEYS[1], ARGV[2], 100 * ARGV[2], 5, 0.9)
    redis.call('EXPIRE', KEYS[1], ARGV[3])
end
redis.call('TOPK.ADD', KEYS[1], ARGV[1])
"""

LIST = """
if redis.call('EXISTS', KEYS[1]) == 0 then return {} end
return redis.call('TOPK.LIST', KEYS[1], 'WITHCOUNT')
"""


class Trending:
    def __init__(self, redis: Redis[str], places: int = 10) -> None:
        self.places = places
        self._record, self._list = map(redis.register_script, (RECORD, LIST))

    def record(self, search: str, when: datetime) -> None:
        words = " ".join(search.casefold().split())
        self._record([key_of(when)], [words, self.places, KEPT_SECONDS])

    def top(self, when: datetime) -> list[tuple[str, int]]:
        """The most frequent first. A count may be a little low."""
        listed = self._list([key_of(when)])
        return list(zip(listed[::2], listed[1::2], strict=True))


def key_of(when: datetime) -> str:
    return f"trending:{when.astimezone(timezone.utc):%Y-%m-%dT%H}"


if __name__ == "__main__":
    trending = Trending(Redis.from_url(sys.argv[1], decode_responses=True), places=2)
    now = datetime.now(timezone.utc)
    for search in "tea", "socks", "Green  tea", "TEA", "green tea", "tea":
        trending.record(search, now)
    print(trending.top(now))
