/* keeper.h: the thread that does a member's chores. It renews the node's lease, keeps what etcd
 * says of the node true, and acts on other nodes' failures. */
#pragma once

void keeper_start(void);
