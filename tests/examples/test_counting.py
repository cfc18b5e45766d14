import random
from datetime import date, timedelta

import pytest
from redis import ResponseError

from check_ins import MAX_USERS, CheckIns
from counters import Counters
from leaderboard import Leaderboard
from news_ranking import News
from seen_urls import SeenUrls
from support.server import wait_until
from unique_visitors import UniqueVisitors

DAY = date(2024, 3, 1)


def test_race_for_the_last_in_stock(redis, race):
    counters, items = Counters(redis), [str(item) for item in range(40)]
    race(lambda item: counters.add(items[item], "stock"), 40)
    assert sum(race(lambda item: counters.take(items[item], "stock", 4), 40)) == 40
    assert counters.read(items) == [{"stock": 2}] * 40


def test_counters_can_be_emptied_but_not_overdrawn(redis):
    counters = Counters(redis)
    counters.add("a", "b:c", 2**53)
    assert not counters.take("a:b", "c")
    assert counters.take("a", "b:c", 2**53)
    assert counters.read(["a", "a:b"]) == [{"b:c": 0}, {}]
    with pytest.raises(ValueError):
        counters.take("a", "b:c", -1)


def test_a_leaderboard_matches_a_model(redis):
    board, best, rng = Leaderboard(redis, "darts", limit=12), {}, random.Random(1)
    for _ in range(80):
        player, score = f"p{rng.randrange(20)}", rng.randrange(-5, 15) / 10
        board.submit(player, score)
        best[player] = max(score, best.get(player, score))
    order = sorted(best, key=lambda player: (best[player], player), reverse=True)
    rows = [(1 + sum(s > best[p] for s in best.values()), p, best[p]) for p in order[:12]]
    assert (board.top(100), board.top(3), board.top(0)) == (rows, rows[:3], [])
    for place, player in enumerate(order[:12]):
        assert board.around(player) == rows[max(0, place - 2) : place + 3]
    assert board.around(order[12]) == []


def test_race_to_submit_scores(redis, race):
    board, rng = Leaderboard(redis, "darts"), random.Random(1)

    def play(player):
        board.submit(str(player), score := rng.random())
        return str(player), score

    best = dict(sorted(race(play, 60)))
    assert {player: score for _, player, score in board.top(60)} == best


def test_a_story_needs_twice_the_votes_for_each_half_life(redis):
    news = News(redis, half_life=3600)
    news.post("old", "0")
    redis.incrbyfloat("news:posted:old", -2 * 3600)
    news.post("new", "0")
    for voter in "12":
        news.vote("old", voter)
    assert news.front_page() == ["new", "old"]
    for voter in "34":
        news.vote("old", voter)
    assert news.front_page() == ["old", "new"]


def test_voting_closes_and_only_the_ranking_remains(redis):
    news = News(redis, open_for=0.05, limit=2)
    assert all(news.post(story, "ann") for story in "abc")
    wait_until(lambda: redis.keys() == ["news:ranking"])
    assert not any([news.vote("c", "bo"), news.vote("unknown", "bo"), news.post("c", "bo")])
    assert news.front_page() == ["c", "b"]


def test_race_to_vote_twice(redis, race):
    news = News(redis)
    assert sum(race(lambda story: news.post(str(story), "ann"), 20)) == 20
    assert sum(race(lambda voter: news.vote("0", str(voter)), 31)) == 31
    assert redis.zscore("news:ranking", "0") - redis.zscore("news:ranking", "1") == pytest.approx(
        5, abs=0.01
    )


def test_check_ins_across_a_leap_day(redis):
    check_ins = CheckIns(redis)
    for user, days_ago in {0: [0, 1, 2, 4], 9: [0, 1], 70_000: [1, 7]}.items():
        for back in days_ago:
            check_ins.check_in(user, DAY - timedelta(back))
    keys = set(redis.keys())
    assert [check_ins.streak(user, DAY) for user in (0, 9, 70_000)] == [3, 2, 0]
    assert [check_ins.active_on_any(DAY, days) for days in (1, 2, 400)] == [2, 3, 3]
    assert [check_ins.active_on_all(DAY, days) for days in (1, 2, 3, 4)] == [2, 2, 1, 0]
    assert set(redis.keys()) == keys and all(redis.ttl(key) > 0 for key in keys)
    with pytest.raises(ValueError, match="user id"):
        check_ins.check_in(MAX_USERS, DAY)


def test_race_for_a_daily_reward(redis, race):
    check_ins = CheckIns(redis)
    assert sum(race(lambda user: check_ins.check_in(user, DAY), 50)) == 50
    assert race(lambda _: check_ins.active_on_any(DAY), 20) == [50] * 120


def test_visitors_on_several_days_count_once(redis):
    visitors = UniqueVisitors(redis)
    for back in range(3):
        for visitor in range(100 * back, 100 * back + 200):
            visitors.record("/", str(visitor), DAY - timedelta(back))
    counts = [visitors.count("/", DAY, days) for days in (1, 2, 90)]
    assert counts == pytest.approx([200, 300, 400], rel=0.03)
    assert visitors.count("/other", DAY) == 0
    assert all(redis.ttl(key) > 0 for key in redis.scan_iter())


def test_race_of_crawlers(redis, race):
    seen = SeenUrls(redis, "crawl")
    claims = race(lambda page: seen.claim(f"https://example.com/{page}") and [page], 80)
    assert sorted(filter(None, claims)) == [[page] for page in range(80)]


def test_only_the_same_page_counts_as_seen(redis):
    seen = SeenUrls(redis, "crawl")
    assert all(seen.claim(f"http://example.com/{path}") for path in ("", "a", "A", "a?b", "茶"))
    assert not any(map(seen.claim, ["HTTP://Example.com", "http://example.com/a#b"]))


def test_a_full_filter_says_so(redis):
    seen = SeenUrls(redis, "crawl", capacity=10)
    with pytest.raises(ResponseError, match="full"):
        for page in range(100):
            seen.claim(f"https://example.com/{page}")
    assert not seen.claim("https://example.com/0")
