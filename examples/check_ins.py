"""Daily check-ins, streaks and active users, at one bit for each user and day."""

from __future__ import annotations

import sys
from datetime import date, timedelta
from typing import Literal

from redis import Redis

MAX_USERS = 100_000_000  # A day's bitmap reaches to its highest id: 12.5 MB at most.
DAYS_KEPT = 400
SCRATCH = "check-in:scratch"  # It exists only inside a transaction, so callers can share it.


class CheckIns:
    def __init__(self, redis: Redis[str]) -> None:
        self.redis = redis

    def check_in(self, user: int, day: date) -> bool:
        """True for the user's first check-in of the day only, so a reward is given once."""
        if not 0 <= user < MAX_USERS:
            raise ValueError(f"a user id must be from 0 to {MAX_USERS - 1}")
        [key] = keys_until(day, 1)
        pipe = self.redis.pipeline().setbit(key, user, 1).expire(key, timedelta(DAYS_KEPT))
        return not pipe.execute()[0]

    def streak(self, user: int, day: date) -> int:
        """How many days in a row the user has checked in, up to and including `day`."""
        pipe = self.redis.pipeline()
        for key in keys_until(day, DAYS_KEPT):
            pipe.getbit(key, user)
        return [*pipe.execute(), 0].index(0)

    def active_on_any(self, last_day: date, days: int = 1) -> int:
        return self._count("OR", keys_until(last_day, days))

    def active_on_all(self, last_day: date, days: int) -> int:
        return self._count("AND", keys_until(last_day, days))

    def _count(self, operation: Literal["AND", "OR"], keys: list[str]) -> int:
        pipe = self.redis.pipeline().bitop(operation, SCRATCH, *keys)
        return int(pipe.bitcount(SCRATCH).delete(SCRATCH).execute()[1])


def keys_until(last_day: date, days: int) -> list[str]:
    if not 1 <= days <= DAYS_KEPT:
        raise ValueError(f"a period must have from 1 to {DAYS_KEPT} days")
    return [f"check-in:day:{last_day - timedelta(back):%Y-%m-%d}" for back in range(days)]


if __name__ == "__main__":
    check_ins = CheckIns(Redis.from_url(sys.argv[1], decode_responses=True))
    today = date.today()
    for user, day in (7, today - timedelta(1)), (7, today), (42, today):
        check_ins.check_in(user, day)
    print("user 7's streak:", check_ins.streak(7, today))
    print("active this week:", check_ins.active_on_any(today, days=7))
    print("active on both days:", check_ins.active_on_all(today, days=2))
