import random
from collections import Counter

import pytest

from ad_targeting import Ads
from autocomplete import Autocomplete
from inverted_index import And, InvertedIndex, Not, Or, words
from job_matching import Jobs


def test_completion_in_many_scripts(redis):
    completions = {
        "CAFE": ["Café", "cafe\U0010ffff"],
        "cafe\u0301": ["Café", "cafe\U0010ffff"],
        "strass": ["Straße"],
        "ist": ["İstanbul"],
        "ΟΔΌΣ": ["οδόσημο"],
        "ｔｏ": ["Tokyo"],
        "서우": ["서울"],  # A syllable that is still being typed.
        "ｶﾞ": ["ガス"],
        "北": ["北京"],
        "🍵": ["🍵🍵"],
        "[": ["[x]"],
    }
    box = Autocomplete(redis, "all")
    for phrase in "Cafe\u0301", "カメ", *sum(completions.values(), []):
        box.add(phrase)
    assert {prefix: box.complete(prefix) for prefix in completions} == completions
    assert box.complete("cafe\0") == box.complete("+") == box.complete("c", count=-1) == []
    assert box.complete("", count=2) == ["[x]", "Café"]
    box.remove("Cafe\u0301")
    assert box.complete("caf") == ["cafe\U0010ffff"]


@pytest.mark.parametrize("phrase", ["", "a\0b", "a" * 201])
def test_a_bad_phrase_is_refused(redis, phrase):
    with pytest.raises(ValueError, match="a phrase has"):
        Autocomplete(redis, "all").add(phrase)


def test_words():
    assert words("Ｔea,CAFE\u0301 Straße हिन्दी 42") == ["tea", "café", "strasse", "हिन्दी", "42"]


def matches(query, terms):
    if isinstance(query, str):
        return query in terms
    if isinstance(query, Not):
        return not matches(query.part, terms)
    return (all if isinstance(query, And) else any)(matches(part, terms) for part in query.parts)


def test_queries_match_a_model(redis):
    index, documents, rng = InvertedIndex(redis, "a"), {}, random.Random(1)
    vocabulary = ["tea", "茶", "", "ranks", "all", "document:1"]

    def any_query(depth):
        kind = rng.choice([str, And, Or, Not]) if depth else str
        if kind is str:
            return rng.choice(vocabulary)
        return kind(*(any_query(depth - 1) for _ in range(1 if kind is Not else rng.randrange(4))))

    for _ in range(150):
        id = rng.randrange(15)
        documents[id] = rng.sample(vocabulary, rng.randrange(5))
        index.put(str(id), documents[id], rank=-id)
        if rng.random() < 0.2:
            index.remove(str(id))
            del documents[id]
        query = any_query(3)
        expected = [str(id) for id in sorted(documents) if matches(query, documents[id])]
        assert index.search(query, count=8) == expected[:8]
    for id in documents:
        index.remove(str(id))
    assert redis.keys() == []


def test_indexes_cannot_collide(redis):
    InvertedIndex(redis, "a").put("1", ["b:term:c"])
    InvertedIndex(redis, "a:term:b").put("1", [])
    assert InvertedIndex(redis, "a:term:b").search("c") == []


def test_race_of_edits_with_searches(redis, race):
    index = InvertedIndex(redis, "a")

    def edit_and_search(round):
        index.put("drink", [["hot", "tea"], ["iced", "coffee"]][round % 2])
        whole = index.search(Or(And("hot", "tea"), And("iced", "coffee")))
        return whole, index.search(And("tea", "coffee"))

    assert race(edit_and_search, 20) == [(["drink"], [])] * 120


def test_the_best_fitting_ad_is_served(redis):
    ads = Ads(redis)
    assert ads.serve("GB", "") is None
    ads.put("teapots", 5, 100, places=["GB", "IE"], keywords="Tea kettle", avoid="recall")
    ads.put("mugs", 3, 100, keywords="tea")
    ads.put("socks", 1, 100)
    pages = [("IE", "TEA!"), ("FR", "tea"), ("GB", "Tea recall"), ("GB", ""), ("any place", "x")]
    assert [ads.serve(*page) for page in pages] == ["teapots", "mugs", "mugs", "socks", "socks"]
    assert [ads.remove(id) for id in ("teapots", "mugs", "socks", "none")] == [95, 94, 98, 0]
    assert redis.keys() == []


def test_race_to_spend_budgets(redis, race):
    ads, bids = Ads(redis), range(10, 30)
    for bid in bids:
        ads.put(str(bid), bid, budget=2 * bid + 9)
    served = Counter(race(lambda _: ads.serve("GB", "tea"), 10))
    assert served == {None: 20} | {str(bid): 2 for bid in bids}
    assert [ads.remove(str(bid)) for bid in bids] == [9] * 20


def test_jobs_match_a_model(redis):
    jobs, rng, skills = Jobs(redis), random.Random(1), ["c", "c++", "c#", "sql", "go", "日本語"]
    required = {str(id): set(rng.sample(skills, rng.randint(1, 4))) for id in range(20)}
    for id, needs in required.items():
        jobs.put(id, [*needs, *(f" {skill.upper()}" for skill in needs), ""])
    jobs.remove(required.popitem()[0])
    for _ in range(40):
        has, lacking = set(rng.sample(skills, rng.randrange(6))), rng.randrange(3)
        gaps = {id: len(needs - has) for id, needs in required.items() if needs & has}
        found = jobs.match(has, lacking, count=20)
        assert found == {id: gap for id, gap in gaps.items() if gap <= lacking}
        assert list(found.values()) == sorted(found.values())
    assert not redis.exists("jobs:scratch")
