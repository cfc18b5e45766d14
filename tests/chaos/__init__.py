"""Real nodes and etcd under kills, freezes, cut links and slot moves, with checked histories."""
