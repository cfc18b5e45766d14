"""News ranked by votes that lose half their weight with each half-life of the story's age.

Ordering by votes / 2 ** (age / half_life) is the same as ordering by
log2(votes) + posted / half_life. That does not depend on the present, so nothing is recomputed.
"""

from __future__ import annotations

import sys

from redis import Redis

VOTE = """
local ranking, posted, voters, story, user = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2]
local is_new, half_life, open_ms, limit = ARGV[3] == '1', ARGV[4], ARGV[5], ARGV[6]
if is_new then
    local time = redis.call('TIME')
    if redis.call('ZSCORE', ranking, story)
        or not redis.call('SET', posted, time[1] + time[2] / 1e6, 'NX', 'PX', open_ms) then
        return false
    end
end
local posted_at = redis.call('GET', posted)
if not posted_at or redis.call('SADD', voters, user) == 0 then return false end
local doublings = math.log(redis.call('SCARD', voters)) / math.log(2)
redis.call('PEXPIREAT', voters, redis.call('PEXPIRETIME', posted))
redis.call('ZADD', ranking, doublings + posted_at / half_life, story)
redis.call('ZREMRANGEBYRANK', ranking, 0, -limit - 1)
return true
"""

RANKING = "news:ranking"


class News:
    def __init__(
        self,
        redis: Redis[str],
        half_life: float = 12 * 3600,
        open_for: float = 7 * 86400,
        limit: int = 10_000,
    ) -> None:
        if half_life <= 0:
            raise ValueError("the half-life must be positive")
        self.redis, self.settings = redis, [half_life, int(open_for * 1000), limit]
        self._vote = redis.register_script(VOTE)

    def post(self, story: str, author: str) -> bool:
        """Enters a story with its author's vote. False if it is already known."""
        return self._count(story, author, is_new=True)

    def vote(self, story: str, user: str) -> bool:
        """False if the user has voted already, or the story is unknown or closed."""
        return self._count(story, user, is_new=False)

    def front_page(self, count: int = 30) -> list[str]:
        return self.redis.zrevrange(RANKING, 0, count - 1) if count > 0 else []

    def _count(self, story: str, user: str, is_new: bool) -> bool:
        keys = [RANKING, f"news:posted:{story}", f"news:voters:{story}"]
        return bool(self._vote(keys, [story, user, int(is_new), *self.settings]))


if __name__ == "__main__":
    news = News(Redis.from_url(sys.argv[1], decode_responses=True))
    news.post("comet sighted", "ann")
    news.post("bridge reopens", "bo")
    print(news.front_page())
    news.vote("comet sighted", "cy")
    print(news.front_page())
