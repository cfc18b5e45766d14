"""Home timelines, merged as they are read. Needs followers.py.

A post is stored once, whoever follows its author. So following, unfollowing and deleting take
effect at once, and there are no copies to fall out of step.
"""

from __future__ import annotations

import sys
from typing import NamedTuple

from redis import Redis

from followers import Followers, following_key

# One counter numbers all posts as they become visible, so paging by id skips none.
POST = """
local last_id, ids, texts, text, kept = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2]
local id = redis.call('INCR', last_id)
redis.call('ZADD', ids, id, id)
redis.call('HSET', texts, id, text)
for _, old in ipairs(redis.call('ZRANGE', ids, 0, -kept - 1)) do
    redis.call('ZREM', ids, old)
    redis.call('HDEL', texts, old)
end
return id
"""

HOME = """
local authors, before, count = redis.call('SMEMBERS', KEYS[1]), '(' .. ARGV[2], tonumber(ARGV[3])
authors[#authors + 1] = ARGV[1]
local page = {}
for _, author in ipairs(authors) do
    local floor = #page == count and page[count][1] or 0 -- Nothing older can make the page.
    local ids = redis.call('ZREVRANGEBYSCORE', 'timeline:ids:' .. author, before, floor,
        'LIMIT', 0, count)
    for _, id in ipairs(ids) do page[#page + 1] = {tonumber(id), author} end
    if #ids > 0 then table.sort(page, function(a, b) return a[1] > b[1] end) end
    for i = #page, count + 1, -1 do page[i] = nil end
end
for _, post in ipairs(page) do
    post[3] = redis.call('HGET', 'timeline:texts:' .. post[2], post[1])
end
return page
"""

MAX_PAGE = 100


class Post(NamedTuple):
    id: int
    author: str
    text: str


class Timelines:
    def __init__(self, redis: Redis[str], posts_kept: int = 1000) -> None:
        self.redis, self.posts_kept = redis, posts_kept
        self._post = redis.register_script(POST)
        self._home = redis.register_script(HOME)

    def post(self, author: str, text: str) -> int:
        keys = ["timeline:last-id", f"timeline:ids:{author}", f"timeline:texts:{author}"]
        return int(self._post(keys, [text, self.posts_kept]))

    def delete(self, author: str, id: int) -> None:
        pipe = self.redis.pipeline().zrem(f"timeline:ids:{author}", id)
        pipe.hdel(f"timeline:texts:{author}", str(id)).execute()

    def home(self, user: str, count: int = 20, before: int | None = None) -> list[Post]:
        """Own and followed posts, newest first. Pass the last id as `before` for the next page."""
        if not 1 <= count <= MAX_PAGE:
            raise ValueError(f"a page has from 1 to {MAX_PAGE} posts")
        rows = self._home([following_key(user)], [user, "inf" if before is None else before, count])
        return [Post(*row) for row in rows]


if __name__ == "__main__":
    redis = Redis.from_url(sys.argv[1], decode_responses=True)
    timelines = Timelines(redis)
    Followers(redis).follow("ann", "bo")
    for author, text in ("bo", "Tea, anyone?"), ("di", "Coffee!"), ("ann", "Yes, please."):
        timelines.post(author, text)
    for post in timelines.home("ann", count=2):
        print(f"{post.author}: {post.text}")
