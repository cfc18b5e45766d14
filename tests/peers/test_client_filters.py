"""CLIENT LIST has Redis's fields and Valkey's filters."""

from support.clients import CHOICES, Crowd, described


def test_the_expected_choices_are_those_of_valkey(start):
    crowd = Crowd(start("valkey"))
    assert {words: crowd.listed(words) for words in CHOICES} == CHOICES


def test_fields_are_those_of_redis(start):
    ours, theirs = (described(start(peer).connect()("CLIENT", "INFO")) for peer in (None, "redis"))
    assert list(ours) == list(theirs)
    assert (ours["qbuf"], ours["argv-mem"]) == (theirs["qbuf"], theirs["argv-mem"])
