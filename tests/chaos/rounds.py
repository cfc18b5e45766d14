"""The plan of a run: rounds of faults under load. After each the fleet must recover by itself,
replicas must equal their masters, and the clients' history must explain what those hold."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from chaos.checker import LOSSES, check
from chaos.clients import CREW
from chaos.copies import Unsettled, all_data
from chaos.faults import OF_A_SHARD
from chaos.fleet import PATIENCE
from chaos.history import FAILED, OK, UNKNOWN
from chaos.nemesis import Nemesis

FAILOVERS_PER_ROUND = 15  # Few, because the next full sync would mend a replica that differs.
LONGEST_ROUND = 60  # Seconds.


class Run:
    def __init__(self, fleet, seed, deck=OF_A_SHARD):
        self.fleet, self.rng, self.nemesis = fleet, random.Random(seed), Nemesis(fleet, deck)
        self.rounds, self.data, self.jobs = 0, {}, []
        self.outcomes, self.anomalies = Counter(), []
        self.failovers = fleet.observer.failovers

    def until(self, failovers):
        while (before := len(self.failovers)) < failovers:
            self.play(min(failovers, before + FAILOVERS_PER_ROUND))
            assert len(self.failovers) > before, "a whole round brought no failover"
            print(
                f"{self.fleet.now():5.0f} s, round {self.rounds}: {len(self.failovers)} failovers,",
                f"{self.outcomes.total():,} operations, {len(self.anomalies)} anomalies",
                flush=True,
            )

    def play(self, goal):
        self.rounds += 1
        self.fleet.note(f"round {self.rounds}")
        casting = enumerate((kind, tag) for tag in self.fleet.tags for kind in CREW)
        crew = [kind(self.fleet, n, tag, self.rounds, self.new_rng()) for n, (kind, tag) in casting]
        try:
            self.work(crew, goal)
        finally:
            calls = sorted((call for one in crew for call in one.calls), key=lambda c: c.sent)
            self.outcomes.update(call.outcome for call in calls)
            self.save("history.log", calls)
        self.judge(calls)

    def new_rng(self):
        return random.Random(self.rng.random())

    def work(self, crew, goal):
        lanes, rest, end = self.nemesis.lanes(), threading.Event(), self.fleet.now() + LONGEST_ROUND
        self.nemesis.stop.clear()
        with ThreadPoolExecutor(len(crew) + len(lanes)) as pool:
            try:
                dealers = [pool.submit(lane, self.new_rng()) for lane in lanes]
                self.jobs = dealers + [pool.submit(client.run, rest) for client in crew]
                while len(self.failovers) < goal and self.fleet.now() < end:
                    self.pause()
                self.nemesis.stop.set()
                for dealer in dealers:
                    dealer.result()
                self.fleet.note("calm")
                self.await_recovery(crew)
            finally:
                self.nemesis.stop.set()
                rest.set()
        self.pause()

    def await_recovery(self, crew):
        calm = self.fleet.now()
        self.await_no(lambda: next(filter(None, (s.ailment() for s in self.fleet.shards)), None))
        self.await_no(
            lambda: next((f"{{{c.tag}}} is not served" for c in crew if c.last_served < calm), None)
        )

    def pause(self):
        """Raises whatever has gone wrong meanwhile."""
        time.sleep(0.05)
        self.fleet.check_alive()
        for job in self.jobs:
            if job.done():
                job.result()

    def await_no(self, complaint):
        end = self.fleet.now() + PATIENCE
        while text := complaint():
            assert self.fleet.now() < end, f"after {PATIENCE} s without a fault, {text}"
            self.pause()

    def judge(self, calls):
        earlier = self.data
        self.await_no(self.read_data)
        self.fleet.check_logs()
        changed = [key for key, tokens in earlier.items() if self.data.get(key) != tokens]
        assert not changed, f"{len(changed)} keys of past rounds have changed, such as {changed[0]}"
        final = {key: tokens for key, tokens in self.data.items() if key not in earlier}
        self.save("values.log", (f"{key} {' '.join(final[key])}" for key in sorted(final)))
        self.anomalies += check(calls, final)
        self.save("anomalies.log", self.anomalies)
        allowed = set() if self.fleet.is_lossless else LOSSES
        wrong = [anomaly for anomaly in self.anomalies if anomaly.kind not in allowed]
        assert not wrong, f"the history is not linearizable. The first of {len(wrong)}:\n{wrong[0]}"

    def read_data(self):
        try:
            self.data = all_data(self.fleet)
        except Unsettled as complaint:
            return str(complaint)
        return None

    def save(self, name, lines):
        (self.fleet.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def summary(self):
        tables = {
            "failovers, by cause": Counter(map(self.nemesis.cause_of, self.failovers)),
            "faults": Counter(fault.kind for fault in self.nemesis.dealt),
            "operations": Counter({kind: self.outcomes[kind] for kind in (OK, FAILED, UNKNOWN)}),
            "anomalies": Counter(anomaly.kind for anomaly in self.anomalies),
        }
        lines = [f"{self.fleet.observer.slots_moved:10,} slots moved"]
        for title, counts in tables.items():
            lines.append(f"{counts.total():10,} {title}")
            lines += (f"{count:16,} {kind}" for kind, count in counts.most_common())
        return "\n".join(lines)
