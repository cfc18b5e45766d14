/* readers.h: which threads share a shard, to read it.
 *
 * A reader says what it is reading in a cache line of its own. The shard lists the threads that
 * have read it since its last write, and so tells a writer whose lines to look at. Reading a shard
 * again and again thus writes nothing that another core needs.
 * Threads: each call is about the calling thread. For store/locks alone. */
#pragma once
#include "store/keyspace/key.h"

/* A reader announces its shards, and may then read each that admits it, until it withdraws. */
void readers_announce(unsigned shard);
void readers_announce_all(const struct shard_set *set);
bool readers_admit(unsigned shard);
void readers_withdraw(void);

bool readers_have_left(unsigned shard); /* For its new owner, whom no further reader can pass. */

/* Overlapping readers could keep a writer out for ever. This turns new ones away, until an owner
 * finds that they have left, or for about two milliseconds in case the writer never returns. */
void readers_hold_back(unsigned shard);
bool readers_are_held_back(unsigned shard);
