"""Groups of real servers: a master and its replicas on an etcd, outside cluster mode."""

from support.server import wait_until

NAME = "mymaster"


def replication(server):
    """The fields of INFO replication, on a connection that no failover has closed."""
    with server.connect() as client:
        if password := server.settings.get("requirepass"):
            client("AUTH", password)
        return client.info("replication")


class Group:
    """`start` starts a server, and `settings` go to each."""

    def __init__(self, start, **settings):
        self.start, self.settings = start, {"cluster_group": NAME} | settings
        self.members = []

    def add(self, **settings):
        self.members.append(self.start(**(self.settings | settings)))
        return self.members[-1]

    def form(self, count):
        for _ in range(count):
            self.add()
        return self.settle()

    def running(self):
        return [member for member in self.members if member.process]

    def master(self):
        """Waits until just one running member says that it is the master."""

        def sole_master():
            masters = [each for each in self.running() if replication(each)["role"] == "master"]
            return len(masters) == 1 and masters[0]

        return wait_until(sole_master)

    def replicas(self):
        master = self.master()
        return [member for member in self.running() if member is not master]

    def settle(self):
        """Waits until every running replica could take over."""
        wait_until(lambda: all(replication(r).get("failover_eligible") for r in self.replicas()))
        return self
