"""Who follows whom, friends (who follow each other) and the friends that two users share."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from redis import Redis

# Both directions change in one step, so they always agree.
FOLLOW = """
local following, followers, user, target = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
if redis.call('SISMEMBER', following, target) == 1 then return 0 end
if redis.call('SCARD', following) >= tonumber(ARGV[3]) then return false end
redis.call('SADD', following, target)
return redis.call('SADD', followers, user)
"""


class Followers:
    def __init__(self, redis: Redis[str], max_following: int = 1000) -> None:
        self.redis, self.max_following = redis, max_following
        self._follow = redis.register_script(FOLLOW)

    def follow(self, user: str, target: str) -> bool:
        """True only if this is new, so the target is told once."""
        if user == target:
            raise ValueError("users cannot follow themselves")
        keys = [following_key(user), followers_key(target)]
        added = self._follow(keys, [user, target, self.max_following])
        if added is None:
            raise ValueError(f"a user can follow at most {self.max_following} others")
        return bool(added)

    def unfollow(self, user: str, target: str) -> None:
        pipe = self.redis.pipeline()
        pipe.srem(following_key(user), target).srem(followers_key(target), user).execute()

    def following(self, user: str) -> set[str]:
        return self.redis.smembers(following_key(user))

    def followers(self, user: str) -> Iterator[str]:
        """There may be millions, so they come in batches. A name can come twice."""
        return self.redis.sscan_iter(followers_key(user), count=1000)

    def follower_count(self, user: str) -> int:
        return self.redis.scard(followers_key(user))

    def friends(self, user: str, *others: str) -> set[str]:
        """The user's friends. With more users, the friends that all of them share."""
        keys = [key(name) for name in (user, *others) for key in (following_key, followers_key)]
        return set(map(str, self.redis.sinter(keys)))


def following_key(user: str) -> str:
    return f"social:following:{user}"


def followers_key(user: str) -> str:
    return f"social:followers:{user}"


if __name__ == "__main__":
    graph = Followers(Redis.from_url(sys.argv[1], decode_responses=True))
    for user in "ann", "bo":
        graph.follow(user, "cy")
        graph.follow("cy", user)
    graph.follow("di", "cy")
    print("cy's followers:", sorted(graph.followers("cy")))
    print("mutual friends of ann and bo:", graph.friends("ann", "bo"))
