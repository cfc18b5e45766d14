"""Decides whether a history is linearizable, in time that is linear but for sorting.

There is no search, because the keys' last values say which writes ran, and in what order:

1. An unknown operation ran if its tokens are there, at any time after it was sent.
2. Each reply must agree with the last values.
3. The order of writes, what each read saw, pipelines and real time must make no cycle.

One thing is let off: a pop that found nothing must follow the pops of all that was pushed before
it, but is not made to precede the next push.
"""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from chaos.history import FAILED, OK, UNKNOWN, brief, pops_of, scene_of
from support.history import data_edges, short_cycle, time_edges

# Asynchronous replication allows these.
LOST_WRITE = "lost write"
LOST_READ = "read of a lost value"
TWO_HOLDERS = "two holders of a lock"
MISPLACED = "write that followed a lost one"
OUT_OF_ORDER = "stale read or wrong order"
LOSSES = {LOST_WRITE, LOST_READ, TWO_HOLDERS, MISPLACED, OUT_OF_ORDER}
# Nothing allows these.
REFUSED_WRITE = "refused write that ran"
TORN = "half of a transaction"
REPEATED = "write that ran twice"
INVENTED = "value that nobody wrote"


@dataclass
class Anomaly:
    kind: str
    detail: str
    calls: list

    def __str__(self):
        return "\n".join([f"{self.kind}: {self.detail}", *(f"  {call}" for call in self.calls)])


def check(calls, final):
    """Returns the anomalies. `final` has each key's tokens, read after all the calls."""
    scenes = defaultdict(lambda: ([], {}))
    for call in calls:
        scenes[call.scene][0].append(call)
    for key, tokens in final.items():
        scenes[scene_of(key)][1][key] = tokens
    return [anomaly for parts in scenes.values() for anomaly in Scene(*parts).anomalies()]


class Scene:
    def __init__(self, calls, final):
        self.logs = defaultdict(list, final)
        self.queues = {call.pops for call in calls if call.pops}
        for queue in self.queues:
            self.logs[queue] = self.logs[pops_of(queue)] + self.logs[queue]
        self.places = {
            (key, token): place
            for key, tokens in self.logs.items()
            for place, token in enumerate(tokens)
        }
        self.calls = calls + [
            pop for queue in self.queues for pop in self.silent_pops(calls, queue)
        ]
        self.writers = {write: call for call in self.calls for write in call.appends.items()}
        self.writers |= {w: c for c in self.calls if c.outcome == OK for w in c.appends.items()}

    def silent_pops(self, calls, queue):
        """Gives the tokens that no client was told of to the unknown pops. The earliest sent take
        the earliest tokens, since no other choice leaves more freedom."""
        log, pops = pops_of(queue), [call for call in calls if call.pops == queue]
        claimed = {pop.appends.get(log) for pop in pops}
        unclaimed = (token for token in self.logs[log] if token not in claimed)
        unknown = sorted((pop for pop in pops if pop.outcome == UNKNOWN), key=lambda pop: pop.sent)
        # The pairing is a guess, so it must not be held to the order of a pipeline.
        return [
            replace(pop, appends={log: token}, follows=None)
            for pop, token in zip(unknown, unclaimed, strict=False)
        ]

    def anomalies(self):
        found = list(self.wrong_tokens())
        for call in self.calls:
            found += [*self.wrong_writes(call), *self.wrong_reads(call)]
        return found or list(self.wrong_order())

    def wrong_tokens(self):
        for key, tokens in self.logs.items():
            for token, times in Counter(tokens).items():
                if (key, token) not in self.writers:
                    yield Anomaly(INVENTED, f"{key} ends with {token} in it", [])
                elif times > 1:
                    yield Anomaly(REPEATED, f"{token} in {key}", [self.writers[key, token]])

    def wrong_writes(self, call):
        missing = [key for key, token in call.appends.items() if (key, token) not in self.places]
        if call.outcome == FAILED and len(missing) < len(call.appends):
            yield Anomaly(REFUSED_WRITE, f"it is in {', '.join(call.appends)}", [call])
        elif 0 < len(missing) < len(call.appends):
            yield Anomaly(TORN, f"it is not in {missing[0]}", [call])
        elif call.outcome == OK and missing:
            yield self.loss(call, missing[0])
        elif call.outcome == OK:
            yield from self.wrong_places(call)

    def loss(self, call, key):
        """Shows the write that took its place too, if its reply says where that was."""
        place = 0 if call.reads.get(key) == [] else call.places.get(key, math.inf)
        rival = self.writer_at(key, place)
        is_lock = rival and all(one.reads.get(key) == [] for one in (call, rival))
        detail = f"{key} ends as {brief(self.logs[key])}, without {call.appends[key]}"
        return Anomaly(TWO_HOLDERS if is_lock else LOST_WRITE, detail, involved(call, rival))

    def wrong_places(self, call):
        for key, token in call.appends.items():
            place, writer = self.places[key, token], self.writers[key, token]
            if writer is not call:
                yield Anomaly(LOST_WRITE, f"{token} was popped twice", involved(call, writer))
            elif call.places.get(key, place) != place:
                yield Anomaly(MISPLACED, f"it ends as token {place + 1} of {key}", [call])

    def wrong_reads(self, call):
        for key, seen in call.reads.items():
            log = self.logs[key]
            if seen != log[: len(seen)]:
                place = next(i for i, token in enumerate(seen) if log[i : i + 1] != [token])
                writer = self.writers.get((key, seen[place]))
                kind = {None: INVENTED, FAILED: REFUSED_WRITE}.get(writer and writer.outcome)
                detail = f"it saw {seen[place]} as token {place + 1} of {key}, which it is not"
                yield Anomaly(kind or LOST_READ, detail, involved(writer, call))

    def writer_at(self, key, place):
        log = self.logs[key]
        return self.writers.get((key, log[place])) if place < len(log) else None

    def wrong_order(self):
        ran = dict.fromkeys(
            call
            for call in self.calls
            if call.outcome == OK or any(write in self.places for write in call.appends.items())
        )
        edges = [
            *data_edges(ran, self.logs),
            # A replica may answer from as long ago as it likes.
            *(e for e in time_edges(ran) if not getattr(e[1], "may_be_stale", False)),
            *((c.follows, c) for c in ran if c.follows in ran and not c.may_be_stale),
        ]
        for queue in self.queues:
            pushes = [self.writers[queue, token] for token in self.logs[queue]]
            pops = [self.writers[pops_of(queue), token] for token in self.logs[pops_of(queue)]]
            edges += zip(pushes, pops, strict=False)
            idle = [call for call in ran if call.pops == queue and not call.appends]
            for push, pop, call in due_before(idle, pushes, pops):
                if not pop or pop.sent > call.answered:
                    yield Anomaly(OUT_OF_ORDER, f"{queue} was not empty", involved(push, call, pop))
                    return
                edges.append((pop, call))
        if cycle := short_cycle(edges):
            first = cycle.index(min(cycle, key=lambda call: call.sent))
            detail = "each must come before the next, and the last before the first"
            yield Anomaly(OUT_OF_ORDER, detail, cycle[first:] + cycle[:first])


def due_before(idle, pushes, pops):
    """For each pop that found nothing: the last push that surely came before it, and its pop."""
    events = [(push.answered, 1, place) for place, push in enumerate(pushes)]
    events += [(call.sent, 0, place) for place, call in enumerate(idle)]
    pairs, last = list(itertools.zip_longest(pushes, pops)), -1
    for _, is_push, place in sorted(events):
        if is_push:
            last = max(last, place)
        elif last >= 0:
            yield *pairs[last], idle[place]


def involved(*calls):
    return sorted(filter(None, calls), key=lambda call: call.sent)
