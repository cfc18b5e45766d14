"""The two kinds of fleet: how each is formed, where a tag's keys are, and how masters are found."""

from chaos.fleet import Fleet
from support.cluster import SLOTS, Cluster, key_in, slot_of
from support.server import wait_until

TAGS_PER_SHARD = 2


class ClusterFleet(Fleet):
    has_slots = True

    def form(self):
        # The rule for kills needs each node to stay in its shard.
        settings = {"cluster_require_full_coverage": "no", "cluster_allow_replica_migration": "no"}
        cluster, count = Cluster(self.start, **settings), len(self.shards)
        for number, shard in enumerate(self.shards):
            slots = range(number * SLOTS // count, (number + 1) * SLOTS // count)
            self.tags += [key_in(slots[i::TAGS_PER_SHARD]) for i in range(TAGS_PER_SHARD)]
            master = cluster.add_master(slots[0], slots[-1], shard=shard)
            for _ in range(shard.plan.replicas):
                cluster.add_replica(master, shard=shard)
        for member in cluster.settle().nodes:
            self.node_at(member.port).id = member.id

    def shard_of(self, tag):
        return self.shard_with(self.observer.owner_of(slot_of(tag)))

    def find_master(self, tag, rng):
        """Any node will redirect, by a map that may be old."""
        return rng.choice(self.nodes)

    def greet_master(self, connection):
        pass

    def order_for(self, shard, replica, is_forced):
        """An order to fail over: its name, the node to send it to, and its words."""
        if is_forced:
            return "forced failover", replica, ("CLUSTER", "FAILOVER", "FORCE")
        return "planned failover", replica, ("CLUSTER", "FAILOVER")


class GroupFleet(Fleet):
    """Each shard is a group, whose clients do as Sentinel's clients do."""

    has_slots = False

    def form(self):
        for shard in self.shards:
            self.tags += [f"{shard.name}{i}" for i in range(TAGS_PER_SHARD)]
            for _ in range(1 + shard.plan.replicas):
                self.enrol(shard)

    def enrol(self, shard):
        client = self.start(shard, cluster_group=shard.name).connect()
        wait_until(lambda: client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", shard.name))
        shard.nodes[-1].id = client("SENTINEL", "MYID").decode()

    def shard_of(self, tag):
        return next(shard for shard in self.shards if shard.name == tag[0])

    def find_master(self, tag, rng):
        shard = self.shard_of(tag)
        address = rng.choice(shard.nodes).ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", shard.name)
        if not isinstance(address, list):
            raise ConnectionError("that member names no master")
        return self.node_at(int(address[1]))

    def greet_master(self, connection):
        """A replica would answer reads. After this check, a deposed master must hang up."""
        role = connection("ROLE")
        if not isinstance(role, list) or role[0] != b"master":
            raise ConnectionError("that is not the master")

    def order_for(self, shard, replica, is_forced):
        """Sentinel's order is forced only if the master is silent. REPLICAOF NO ONE may lose."""
        if is_forced:
            return "SENTINEL failover", replica, ("SENTINEL", "FAILOVER", shard.name)
        return "planned failover", self.master_of(shard), ("FAILOVER",)
