"""Finds the jobs whose required skills a candidate has, or nearly. Needs inverted_index.py."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Iterable

from redis import Redis

from inverted_index import InvertedIndex

SCRATCH = "jobs:scratch"  # It exists only inside a transaction, so callers can share it.


class Jobs:
    """A job's terms are the skills that it requires, and its rank is how many they are."""

    def __init__(self, redis: Redis[str]) -> None:
        self.redis, self.index = redis, InvertedIndex(redis, "jobs")

    def put(self, id: str, skills: Iterable[str]) -> None:
        required = normalized(skills)
        if not required:
            raise ValueError("a job must require a skill")
        self.index.put(id, required, rank=len(required))

    def remove(self, id: str) -> None:
        self.index.remove(id)

    def match(self, skills: Iterable[str], lacking: int = 0, count: int = 10) -> dict[str, int]:
        """Jobs that use any of the skills and need at most `lacking` more, with how many more."""
        keys = [self.index.key_of(skill) for skill in normalized(skills)]
        if not keys or count < 1:
            return {}
        pipe = self.redis.pipeline()
        pipe.zunionstore(SCRATCH, keys)  # Each skill that a job uses adds 1 to its score.
        pipe.zinterstore(SCRATCH, {self.index.ranks: 1, SCRATCH: -1})
        pipe.zrangebyscore(SCRATCH, 0, lacking, start=0, num=count, withscores=True)
        return {id: int(missing) for id, missing in pipe.delete(SCRATCH).execute()[-2]}


def normalized(skills: Iterable[str]) -> set[str]:
    """Punctuation stays, since C, C++ and C# are three skills."""
    return {unicodedata.normalize("NFKC", skill).casefold().strip() for skill in skills} - {""}


if __name__ == "__main__":
    jobs = Jobs(Redis.from_url(sys.argv[1], decode_responses=True))
    jobs.put("analyst", ["SQL", "Python"])
    jobs.put("database developer", ["SQL", "Python", "C"])
    print("qualified:", jobs.match(["python", "sql", "c++"]))
    print("nearly:", jobs.match(["python", "sql", "c++"], lacking=1))
