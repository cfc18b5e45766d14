"""A live feed that each listener filters, and can resume without missing a post unawares."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import NamedTuple

from redis import Redis


class Post(NamedTuple):
    number: int
    author: str
    text: str


class FellBehind(Exception):
    """Posts were trimmed before they were read. Start again from LiveFeed.position()."""


class LiveFeed:
    """The stream's ids are 0-1, 0-2 and so on, rather than times, so that a gap shows."""

    def __init__(self, redis: Redis[str], name: str, posts_kept: int = 10_000) -> None:
        self.redis, self.key, self.posts_kept = redis, f"feed:{name}", posts_kept

    def publish(self, author: str, text: str) -> None:
        fields = {"author": author, "text": text}
        self.redis.xadd(self.key, fields, id="0-*", maxlen=self.posts_kept, approximate=False)

    def position(self) -> int:
        """Where a listener starts that wants only what comes next."""
        latest = self.redis.xrevrange(self.key, count=1)
        return number_of(latest[0][0]) if latest else 0

    def read(
        self, position: int, wanted: Callable[[Post], bool], wait: float = 1
    ) -> tuple[int, list[Post]]:
        """Listeners call this in a loop. Returns the next position and the wanted posts, if any."""
        block_ms = int(wait * 1000) or None  # To the server, 0 means for ever.
        streams = self.redis.xread({self.key: f"0-{position}"}, count=100, block=block_ms)
        if not streams:
            return position, []
        posts = [Post(number_of(id), **fields) for id, fields in streams[0][1]]
        if missed := posts[0].number - position - 1:
            raise FellBehind(f"{missed} posts are gone")
        return posts[-1].number, [post for post in posts if wanted(post)]


def number_of(id: str) -> int:
    return int(id.removeprefix("0-"))


if __name__ == "__main__":
    feed = LiveFeed(Redis.from_url(sys.argv[1], decode_responses=True), "everyone")
    position = feed.position()
    for author, text in ("ann", "More #tea"), ("bo", "More #coffee"), ("cy", "Iced #TEA"):
        feed.publish(author, text)
    position, posts = feed.read(position, lambda post: "#tea" in post.text.casefold().split())
    for post in posts:
        print(f"{post.author}: {post.text}")
