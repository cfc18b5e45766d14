import pytest
from redis import ResponseError

from recent_events import RecentEvents


def test_a_search_is_newest_first_wherever_the_ring_wraps(redis):
    events = RecentEvents(redis, "log", size=5)
    assert (events.last(3), events.search("odd")) == ([], [])
    history = []
    for n in range(12):
        history.append(f"{'ODD' if n % 2 else 'even'} {n}")
        events.add(history[-1])
        assert events.last(9) == history[-5:]
        assert events.search(r"^odd \d+$") == [e for e in history[:-6:-1] if "ODD" in e]
    with pytest.raises(ResponseError, match="invalid regular expression"):
        events.search("(")


def test_a_new_size_keeps_the_newest(redis):
    RecentEvents(redis, "log", size=4).add(*"abcdef")
    for size, event, kept in (6, "g", "cdefg"), (2, "h", "gh"):
        events = RecentEvents(redis, "log", size)
        events.add(event)
        assert events.last(9) == list(kept)


def test_racing_writers_lose_nothing(redis, race):
    events = RecentEvents(redis, "log", size=60)
    race(lambda round: events.add(f"event {round}"), 10)
    assert sorted(events.last(99)) == sorted([f"event {round}" for round in range(10)] * 6)
