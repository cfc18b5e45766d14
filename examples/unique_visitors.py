"""Estimates of unique visitors over any run of days, in at most 12 KB for each page and day."""

from __future__ import annotations

import sys
from datetime import date, timedelta

from redis import Redis

DAYS_KEPT = 90


class UniqueVisitors:
    def __init__(self, redis: Redis[str]) -> None:
        self.redis = redis

    def record(self, page: str, visitor: str, day: date) -> None:
        key = key_of(page, day)
        self.redis.pipeline().pfadd(key, visitor).expire(key, timedelta(DAYS_KEPT)).execute()

    def count(self, page: str, last_day: date, days: int = 1) -> int:
        """Someone who came on several of the days counts once."""
        if not 1 <= days <= DAYS_KEPT:
            raise ValueError(f"a period must have from 1 to {DAYS_KEPT} days")
        keys = [key_of(page, last_day - timedelta(back)) for back in range(days)]
        return self.redis.pfcount(*keys)


def key_of(page: str, day: date) -> str:
    return f"visitors:{day:%Y-%m-%d}:{page}"


if __name__ == "__main__":
    visitors = UniqueVisitors(Redis.from_url(sys.argv[1], decode_responses=True))
    today = date.today()
    for visitor, days_ago in ("ann", 0), ("ann", 0), ("ann", 1), ("bo", 1):
        visitors.record("/teapots", visitor, today - timedelta(days_ago))
    print("today:", visitors.count("/teapots", today))
    print("this week:", visitors.count("/teapots", today, days=7))
