"""Checks fencing.pml with spin: the protocol is safe, needs each of its rules, and does serve."""

import re
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("fencing.pml")

PAIR = {"NODES": 2, "CHANGES": 5, "CRASHES": 3}
TRIO = {"NODES": 3, "CHANGES": 3, "CRASHES": 1}
LOSSLESS_PAIR = PAIR | {"LOSSLESS": 1}
LOSSLESS_TRIO = TRIO | {"LOSSLESS": 1}

# Each rule, and a group that is safe with it and not without. Smaller bounds only shorten a search.
FENCING_RULES = {
    "promise_only_own_master": PAIR,
    "count_from_sending": PAIR,
    "check_before_sending": PAIR,
    "wait_out_promise": PAIR,
    "silent_while_bidding": PAIR,
    "only_eligible_bids": PAIR,
    "need_before_listing": PAIR,
    "need_until_dropped": PAIR,
    "settle_by_changing": PAIR,
    "restart_waits_out_promise": PAIR,
    "mark_bid": PAIR,
    "unsettled_needs_all": PAIR,
    "handover_is_a_bid": PAIR,
    "same_term": LOSSLESS_PAIR,
}
LOSSLESS_RULES = {
    "writes_wait": LOSSLESS_PAIR,
    "reads_wait": LOSSLESS_PAIR,
    "inherited_writes_wait": LOSSLESS_PAIR,
    "deposed_drops_replies": LOSSLESS_PAIR,
    "catch_up_before_listing": LOSSLESS_TRIO | {"CHANGES": 2, "CRASHES": 0},
    "restarted_replica_is_not_intact": LOSSLESS_PAIR,
    "restarted_master_yields": LOSSLESS_PAIR,
    "restarted_master_feeds_nobody": LOSSLESS_PAIR,
    "wait_for_silent_members": LOSSLESS_PAIR,
    "unsettled_hears_all": LOSSLESS_PAIR,
    "no_replies_while_none_listed": LOSSLESS_PAIR,
    "keep_last_replica": LOSSLESS_PAIR,
    "keep_old_master_if_last": LOSSLESS_PAIR,
    "save_new_master": LOSSLESS_TRIO | {"CHANGES": 2},
    "one_crash_at_a_time": LOSSLESS_PAIR,
}
GOALS = {
    "reply_after_failover": PAIR,
    "write_after_failover": LOSSLESS_PAIR,
    "read_after_failover": LOSSLESS_PAIR,
    "read_after_own_restart": LOSSLESS_PAIR,
}


class Inconclusive(Exception):
    """The search neither found a failed assertion nor visited every state."""


@pytest.fixture
def search(tmp_path):
    """Searches the model. Gives the name of the assertion that fails, or None if none can.

    The steps that lead to a failure are printed, so `pytest -rP` tells why a rule is needed.
    """

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def search_model(settings, depth=10_000, megabytes=1500):
        (tmp_path / MODEL.name).write_text(MODEL.read_text())  # Spin puts its trail beside it.
        spin = ["spin", *(f"-D{name}={value}" for name, value in settings.items())]
        run(*spin, "-a", MODEL.name)
        # Optimising pays only for the larger searches. Every step touches shared state, so
        # partial order reduction would gain nothing.
        optimise = "-O2" if settings["NODES"] > 2 and settings["CRASHES"] else "-O0"
        flags = ["-DSAFETY", "-DNOREDUCE", f"-DMEMLIM={megabytes}"]
        run("gcc", "-w", optimise, *flags, "-o", "pan", "pan.c")
        # -E: a group may come to rest, once the bounds allow no more changes.
        report = run("./pan", "-E", "-n", "-w22", f"-m{depth}")
        print(report)
        if failed := re.search(r"assertion violated (\w+) \(at depth", report):
            print(run(*spin, "-T", "-B", "-t", MODEL.name))
            return failed[1]
        cut_short = "Search not completed" in report or "max search depth too small" in report
        if cut_short or "Full statespace search" not in report or "errors: 0\n" not in report:
            raise Inconclusive(report)
        return None

    return search_model


@pytest.mark.parametrize(
    "group",
    [PAIR, TRIO, LOSSLESS_PAIR, LOSSLESS_TRIO],
    ids=["pair", "trio", "lossless_pair", "lossless_trio"],
)
def test_the_protocol_is_safe(search, group):
    assert search(group) is None


@pytest.mark.parametrize("rule", FENCING_RULES)
def test_two_masters_reply_without(search, rule):
    assert search(FENCING_RULES[rule] | {"WITHOUT": rule}) == "one_master"


@pytest.mark.parametrize("rule", LOSSLESS_RULES)
def test_a_write_is_lost_without(search, rule):
    assert search(LOSSLESS_RULES[rule] | {"WITHOUT": rule}) == "nothing_lost"


def test_every_rule_is_left_out_by_some_test():
    rules = set(re.findall(r"RULE\((\w+)\)", MODEL.read_text())) - {"name"}
    assert rules == FENCING_RULES.keys() | LOSSLESS_RULES.keys()


@pytest.mark.parametrize("goal", GOALS)
def test_the_group_can_serve(search, goal):
    assert search(GOALS[goal] | {"GOAL": goal}) == "goal_missed"


@pytest.mark.parametrize("limit", [{"depth": 60}, {"megabytes": 35}], ids=["depth", "memory"])
def test_a_search_that_is_cut_short_proves_nothing(search, limit):
    with pytest.raises(Inconclusive):
        search(PAIR, **limit)
