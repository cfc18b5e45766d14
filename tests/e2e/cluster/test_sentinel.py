"""What SENTINEL says of a group that is not well. tests/peers compares it with a real Sentinel."""

from support.group import NAME
from support.resp import Error
from support.server import wait_until

NO_HEIR = Error("NOGOODSLAVE No suitable replica to promote")


def ask(member, question):
    with member.connect(3) as client:
        return client("SENTINEL", question, NAME)


def described(member, question):
    """The fields of each server in the answer, by port."""
    return {int(fields[b"port"]): fields for fields in ask(member, question)}


def test_every_member_tells_which_others_are_down(new_group):
    def flags(member, question):
        return {port: fields[b"flags"] for port, fields in described(member, question).items()}

    master, alive, dead = new_group().form(3).members
    dead.kill()
    replicas = {alive.port: b"slave", dead.port: b"s_down,slave,disconnected"}
    wait_until(lambda: flags(master, "REPLICAS") == flags(alive, "REPLICAS") == replicas)
    sentinels = {master.port: b"sentinel", dead.port: b"s_down,sentinel,disconnected"}
    wait_until(lambda: flags(alive, "SENTINELS") == sentinels)
    assert b"s-down-time" in described(alive, "REPLICAS")[dead.port]


def test_a_replica_with_priority_0_is_no_heir(new_group):
    group = new_group()
    master, reader = group.add(), group.add(replica_priority=0)
    group.settle()
    for member in (master, reader):
        assert ask(member, "CKQUORUM") == Error("NOQUORUM No replica is eligible to take over")
        assert ask(member, "FAILOVER") == NO_HEIR
    heir = group.add()
    wait_until(lambda: not isinstance(ask(reader, "CKQUORUM"), Error))
    heir.kill()
    master.kill()
    wait_until(lambda: described(reader, "SENTINELS")[master.port][b"flags"] != b"sentinel")
    wait_until(lambda: isinstance(ask(reader, "CKQUORUM"), Error))
    assert ask(reader, "FAILOVER") == NO_HEIR
