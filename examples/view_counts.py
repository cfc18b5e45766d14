"""Views of any number of pages on count-min sketches, in 560 KB a day."""

from __future__ import annotations

import sys
from datetime import date, timedelta

from redis import Redis

KEPT = timedelta(days=30)

RECORD = """
if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('CMS.INITBYPROB', KEYS[1], 0.0001, 0.01)
    redis.call('EXPIRE', KEYS[1], ARGV[2])
end
return redis.call('CMS.INCRBY', KEYS[1], ARGV[1], 1)[1]
"""

COUNT = """
local views = 0
for _, key in ipairs(KEYS) do
    if redis.call('EXISTS', key) == 1 then
        views = views + redis.call('CMS.QUERY', key, ARGV[1])[1]
    end
end
return views
"""


class ViewCounts:
    """A count is never too low. 99 in 100 are within a ten-thousandth of all the views."""

    def __init__(self, redis: Redis[str]) -> None:
        self._record, self._count = map(redis.register_script, (RECORD, COUNT))

    def record(self, page: str, day: date) -> int:
        """Returns the page's views that day."""
        return int(self._record([key_of(day)], [page, int(KEPT.total_seconds())]))

    def count(self, page: str, last_day: date, days: int = 1) -> int:
        if not 1 <= days <= KEPT.days:
            raise ValueError(f"a period must have from 1 to {KEPT.days} days")
        return int(self._count([key_of(last_day - timedelta(n)) for n in range(days)], [page]))


def key_of(day: date) -> str:
    return f"views:{day:%Y-%m-%d}"


if __name__ == "__main__":
    views, today = ViewCounts(Redis.from_url(sys.argv[1], decode_responses=True)), date.today()
    for days_ago in 0, 0, 3:
        views.record("/teapots", today - timedelta(days_ago))
    print("today:", views.count("/teapots", today))
    print("this week:", views.count("/teapots", today, days=7))
