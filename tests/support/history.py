"""Checks that a history of appends and reads is strictly serializable.

Each append adds a unique token to a key, so a key's final value gives the order of its writes, and
each read shows which of them it came after. With the order of real time and of each connection,
that makes a graph, and there is a valid serial order exactly when the graph has no cycle.
"""

import graphlib
import itertools
from collections import defaultdict, deque
from dataclasses import dataclass, field

MOST_STARTS = 50  # Of searches for a shorter cycle.


@dataclass(eq=False)
class Operation:
    appends: dict  # Key to token.
    reads: dict = field(default_factory=dict)  # Key to the tokens seen, before its own appends.
    sent: float = 0
    answered: float = 0


def data_edges(operations, final):
    writer = {(key, token): op for op in operations for key, token in op.appends.items()}
    stored = [(key, token) for key, tokens in final.items() for token in tokens]
    assert sorted(stored) == sorted(writer), "a write was lost or repeated"
    for key, tokens in final.items():
        yield from itertools.pairwise(writer[key, token] for token in tokens)
    for op in operations:
        for key, seen in op.reads.items():
            tokens = final[key]
            assert seen == tokens[: len(seen)], f"{key} never held {seen}"
            if seen:
                yield writer[key, seen[-1]], op
            if len(seen) < len(tokens) and writer[key, tokens[len(seen)]] is not op:
                yield op, writer[key, tokens[len(seen)]]


def time_edges(operations):
    """Instants are nodes too, which keeps the number of edges linear."""
    yield from itertools.pairwise(sorted({t for op in operations for t in (op.sent, op.answered)}))
    for op in operations:
        yield op.sent, op
        yield op, op.answered


def short_cycle(edges):
    """The operations of a cycle, few enough to read, or None if there is no cycle."""
    graph, successors = graphlib.TopologicalSorter(), defaultdict(list)
    for before, after in edges:
        graph.add(after, before)
        successors[before].append(after)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        members = [node for node in error.args[1] if isinstance(node, Operation)]
        starts = members[:: len(members) // MOST_STARTS + 1]
        return min((shortest_cycle_through(start, successors) for start in starts), key=len)
    return None


def shortest_cycle_through(start, successors):
    """A breadth-first search, in which instants cost nothing."""
    frontier, last_before = deque([(start, start)]), {}
    while start not in last_before:
        node, operation = frontier.popleft()
        for after in successors[node]:
            if after not in last_before:
                last_before[after] = operation
                if isinstance(after, Operation):
                    frontier.append((after, after))
                else:
                    frontier.appendleft((after, operation))
    cycle = [last_before[start]]
    while cycle[-1] is not start:
        cycle.append(last_before[cycle[-1]])
    return cycle[::-1]


def check_strictly_serializable(sessions, final):
    """`sessions` has each connection's operations in order, and `final` each key's tokens."""
    operations = [op for session in sessions for op in session]
    session_edges = (edge for session in sessions for edge in itertools.pairwise(session))
    cycle = short_cycle([*data_edges(operations, final), *time_edges(operations), *session_edges])
    assert not cycle, f"no serial order explains {cycle[:8]}"
