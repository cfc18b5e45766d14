import random

import pytest

from followers import Followers
from live_feed import FellBehind, LiveFeed
from support.server import in_parallel, wait_until
from timelines import Timelines


def test_friends_follow_each_other(redis):
    graph = Followers(redis)
    for user, target in "ab", "ba", "ac", "ca", "dc", "cd", "db", "ae":
        assert graph.follow(user, target)
    assert not graph.follow("a", "b")
    assert (graph.friends("a"), graph.friends("a", "d")) == ({"b", "c"}, {"c"})
    graph.unfollow("c", "a")
    assert (graph.friends("a", "d"), graph.follower_count("a")) == (set(), 1)
    with pytest.raises(ValueError, match="themselves"):
        graph.follow("a", "a")


def test_race_to_follow_and_unfollow(redis, race):
    graph, rng = Followers(redis, max_following=2), random.Random(1)

    def fidget(user):
        graph.unfollow(str(user), rng.choice("abcd"))
        try:
            graph.follow(str(user), rng.choice("abcd"))
        except ValueError as error:
            assert "at most 2" in str(error)
        return len(graph.following(str(user)))

    assert max(race(fidget, 60)) == 2
    edges = {(str(user), target) for user in range(60) for target in graph.following(str(user))}
    assert edges == {(user, target) for target in "abcd" for user in graph.followers(target)}


def whole_home(timelines, user):
    posts = timelines.home(user, 3)
    while posts and (page := timelines.home(user, 3, before=posts[-1].id)):
        posts += page
    return posts


def test_timelines_match_a_model(redis):
    graph, timelines, rng = Followers(redis), Timelines(redis, posts_kept=4), random.Random(1)
    posts = {author: [] for author in ["me", "安", "b:c", "d"]}
    for step in range(80):
        author, text = rng.choice(list(posts)), "茶" * (step % 3)
        posts[author] = [*posts[author], (timelines.post(author, text), author, text)][-4:]
        if rng.random() < 0.2:
            timelines.delete(author, posts[author].pop(0)[0])
        rng.choice([graph.follow, graph.unfollow])("me", rng.choice(list(posts)[1:]))
        visible = [post for name in ("me", *graph.following("me")) for post in posts[name]]
        assert whole_home(timelines, "me") == sorted(visible, reverse=True)
    assert all(redis.hlen(f"timeline:texts:{name}") == len(posts[name]) for name in posts)


def test_race_of_posts_with_reading(redis, race):
    timelines = Timelines(redis)

    def post_and_read(_):
        timelines.post("ann", "hello")
        return [post.id for post in timelines.home("ann", 5)]

    for ids in race(post_and_read, 30):
        assert ids == list(range(ids[0], 0, -1))[:5]


def test_race_of_publishers_with_filtering_listeners(redis, race):
    feed = LiveFeed(redis, "all")
    feed.publish("0", "too early")
    start = feed.position()

    def listen(author):
        position, heard = start, []
        while position < start + 120:
            position, posts = feed.read(position, lambda post: post.author == author)
            heard += posts
        return [post.text for post in heard]

    def publish():
        wait_until(lambda: redis.info("clients")["blocked_clients"])
        race(lambda round: feed.publish(str(round % 2), str(round)), 20)

    even, odd, _ = in_parallel(lambda: listen("0"), lambda: listen("1"), publish)
    assert sorted(map(int, even)) == sorted([*range(0, 20, 2)] * 6)
    assert sorted(map(int, odd)) == sorted([*range(1, 20, 2)] * 6)


def test_a_listener_learns_that_it_fell_behind(redis):
    feed = LiveFeed(redis, "all", posts_kept=2)
    assert feed.read(feed.position(), bool, wait=0) == (0, [])
    for text in "abcde":
        feed.publish("ann", text)
    assert feed.read(3, bool) == (5, [(4, "ann", "d"), (5, "ann", "e")])
    with pytest.raises(FellBehind, match="2 posts"):
        feed.read(1, bool)
