"""Links from node to node, and from each node to etcd, that a test can cut. Clients go direct.

    with Network(etcd) as network:
        cluster = Cluster(network.starter(start)).form(1, replicas=2)
        with network.cut(cluster.masters[0], PEERS, ETCD, how=REFUSED):
            ...

Each node announces a proxy's port to its peers, and calls from a loopback address of its own, by
which a proxy knows it. libcurl takes no such address, so each node has its own proxies to etcd.
"""

import contextlib
import socket
import struct
import threading
import time
from dataclasses import dataclass

from support.server import free_port

HOST = "127.0.0.1"
PEERS, ETCD = "peers", "etcd"  # Besides single nodes, what a node can be cut from.

# Bytes and hang-ups wait, and arrive when the cut ends, as TCP's retries make them do.
SILENT = "silent"
# The same one way: the node is heard, and hears nothing. So its writes to etcd are left in doubt.
DEAF = "deaf"
# Connections are reset, and the node's port refuses new ones. A port cannot choose whom to refuse,
# so a cut from one peer refuses the others too, though it spares the connections that they have.
REFUSED = "refused"


@dataclass(eq=False)
class Cut:
    """Lasts until `mend`, or to the end of a `with`. Nodes are known by their own ports."""

    network: "Network"
    node: int
    others: set
    how: str

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.mend()

    def mend(self):
        with self.network.changing():
            self.network.cuts.discard(self)

    def covers(self, other):
        return other in self.others or (other != ETCD and PEERS in self.others)

    def stops(self, source, sink):
        if sink == self.node:
            return self.covers(source)
        return source == self.node and self.how != DEAF and self.covers(sink)


class Network:
    """`etcd` is an Etcd or an Ensemble. Cuts may overlap, and any thread may make them."""

    def __init__(self, etcd):
        self.etcd_ports = [member.port for member in getattr(etcd, "members", [etcd])]
        self.nodes = {}  # By the address that each calls from.
        self.proxies, self.calls, self.cuts = [], set(), set()
        self.changed = threading.Condition()  # Guards all of those.
        self.is_closed = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.changing():
            self.is_closed = True

    def settings(self):
        """Those of one more node."""
        with self.changing():
            port, address = free_port(), f"127.0.0.{len(self.nodes) + 2}"
            self.nodes[address] = port
            from_peers = Proxy(self, port, owner=port)
            to_etcd = [Proxy(self, member, owner=ETCD, caller=port) for member in self.etcd_ports]
            self.proxies += [from_peers, *to_etcd]
        return {
            "port": port,
            "bind_source_addr": address,
            "cluster_announce_ip": HOST,
            "cluster_announce_port": from_peers.port,
            "cluster_announce_client_port": port,
            "cluster_etcd": ",".join(f"http://{HOST}:{proxy.port}" for proxy in to_etcd),
        }

    def starter(self, start):
        """Makes a function that starts servers start them on this network."""
        return lambda **settings: start(**(settings | self.settings()))

    def cut(self, node, *others, how=SILENT):
        """A node is anything with its port. Each of `others` is a node, PEERS or ETCD."""
        cut = Cut(self, node.port, {getattr(other, "port", other) for other in others}, how)
        with self.changing():
            self.cuts.add(cut)
        return cut

    @contextlib.contextmanager
    def changing(self):
        """A change is in force by the time that this ends."""
        with self.changed:
            yield
            for part in (*self.proxies, *self.calls):
                part.adjust()
            self.changed.notify_all()

    def hindrances(self, source, sink):
        if self.is_closed:
            return {REFUSED}
        return {cut.how for cut in self.cuts if cut.stops(source, sink)}


class Proxy:
    """Stands for a port of `owner`, and so refuses connections while that port does."""

    def __init__(self, network, target, owner, caller=None):
        self.network, self.target, self.owner, self.caller = network, target, owner, caller
        self.port = free_port()
        self.listener = socket.create_server((HOST, self.port))
        self.is_listening = self.is_target_up = True
        threading.Thread(target=self.serve, daemon=True).start()

    def adjust(self):
        """A listener that is shut down can listen again. Without SO_REUSEADDR meanwhile, it keeps
        other processes from its port."""
        was_listening, self.is_listening = self.is_listening, self.should_listen()
        if self.is_listening and not was_listening:
            self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.listener.listen()
        elif was_listening and not self.is_listening:
            self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            self.listener.shutdown(socket.SHUT_RDWR)

    def should_listen(self):
        cuts = [cut for cut in self.network.cuts if cut.node == (self.caller or self.owner)]
        if self.caller:
            cuts = [cut for cut in cuts if ETCD in cut.others]
        else:
            cuts = [cut for cut in cuts if cut.others - {ETCD}]
        if self.network.is_closed or any(cut.how == REFUSED for cut in cuts):
            return False
        return self.is_target_up or bool(cuts)  # Silence hides a death, as when a machine fails.

    def serve(self):
        with self.listener:
            while self.is_listening or not self.network.is_closed:
                try:
                    near, (address, _) = self.listener.accept()
                except OSError:
                    time.sleep(0.01)
                    if not self.is_target_up:
                        self.probe()
                else:
                    call = Call(self, near, self.caller or self.network.nodes.get(address))
                    threading.Thread(target=call.run, daemon=True).start()

    def dial(self):
        """A connection to the target, or None."""
        try:
            far = socket.create_connection((HOST, self.target), timeout=10)
        except OSError:
            far = None
        with self.network.changed:
            self.is_target_up = far is not None
            self.adjust()
        return far

    def probe(self):
        if far := self.dial():
            far.close()


class Call:
    """One connection through a proxy, with a thread for each direction."""

    def __init__(self, proxy, near, caller):
        self.proxy, self.network, self.sockets = proxy, proxy.network, [near]
        self.outward, self.back = (caller, proxy.owner), (proxy.owner, caller)
        self.is_reset = False

    def adjust(self):
        if REFUSED in self.network.hindrances(*self.outward):
            self.is_reset = True
            for end in self.sockets:
                with contextlib.suppress(OSError):
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    end.shutdown(socket.SHUT_RD)  # Wakes its reader, and sends nothing.

    def may_pass(self, way):
        """Waits out a silence."""
        with self.network.changed:
            self.network.changed.wait_for(
                lambda: self.is_reset or not self.network.hindrances(*way)
            )
        return not self.is_reset

    def run(self):
        with self.network.changed:
            self.network.calls.add(self)
            self.adjust()
        if self.may_pass(self.outward) and (far := self.proxy.dial()):
            self.join(self.sockets[0], far)
        self.may_pass(self.back)
        with self.network.changed:
            self.network.calls.remove(self)
        for end in self.sockets:
            end.close()

    def join(self, near, far):
        with self.network.changed:
            self.sockets.append(far)
            self.adjust()
        for end in self.sockets:
            end.settimeout(None)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=self.carry, args=(far, near, self.back), daemon=True)
        replies.start()
        self.carry(near, far, self.outward)
        replies.join()

    def carry(self, source, sink, way):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and self.may_pass(way):
                sink.sendall(data)
        if way is self.back and not self.is_reset:
            self.proxy.probe()  # If the target has died, the caller's next try must be refused.
        if self.may_pass(way):
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_WR)
