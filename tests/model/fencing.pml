/* Failover in one group: a master, its replicas, and their map in etcd. Spin checks that
 *
 *   one_master    once a new master has released a reply, no earlier master releases one;
 *   nothing_lost  in lossless mode, once a client has been told of a write, by its own reply or by
 *                 a read, every master that releases a reply has that write.
 *
 * Lossless mode here includes min-replicas-to-write 1, and assumes one crash at a time: no node
 * crashes until the last one to crash has an intact copy again. Every crash may lose the data.
 *
 * Any step can be put off for ever. That stands for freezes, partitions and lost messages.
 *
 * Time.  A promise is a bit in the master's `leases`. The master counts from before the replica
 *        does, so the bit is gone once the replica has waited the promise out.
 * Data.  The model follows one write, made at any time by any master. A copy has it or lacks it,
 *        and changes in one step, also in a full sync.
 * Links. Promises and acknowledgements reach the master at once, and promises last as long as they
 *        can. Anything else would only hold its replies back, which the model can do anyway.
 * etcd.  Of the compare-and-swaps (CAS) on one version at most one commits, so only one is kept in
 *        flight. Its author is told nothing, and learns the outcome as any other node does.
 *        A CAS on an old version is left out: it fails, and only holds its author back.
 *
 * The group's members are fixed. test_fencing.py chooses the settings below. */

#ifndef NODES
#define NODES 2
#endif
#ifndef CHANGES /* How often the map can change, not counting no-op changes. */
#define CHANGES 3
#endif
#ifndef CRASHES
#define CRASHES 1
#endif
#ifndef LOSSLESS
#define LOSSLESS false
#endif
#ifndef WITHOUT /* One of the rules below, to leave out. */
#define WITHOUT 0
#endif
#ifndef GOAL /* One of the goals below. To release a reply that meets it fails `goal_missed`. */
#define GOAL false
#endif

/* Each rule is applied where RULE names it. Without any one of them, an assertion fails. */
mtype = {
    promise_only_own_master, count_from_sending, check_before_sending, wait_out_promise,
    silent_while_bidding, only_eligible_bids, need_before_listing, need_until_dropped,
    settle_by_changing, restart_waits_out_promise, mark_bid, unsettled_needs_all,
    handover_is_a_bid, same_term,

    writes_wait, reads_wait, inherited_writes_wait, deposed_drops_replies, catch_up_before_listing,
    restarted_replica_is_not_intact, restarted_master_yields, restarted_master_feeds_nobody,
    wait_for_silent_members, unsettled_hears_all, no_replies_while_none_listed,
    keep_last_replica, keep_old_master_if_last, save_new_master, one_crash_at_a_time
}
#define RULE(name) (WITHOUT != name)

/* A set of nodes is a bit mask. */
#define ALL ((1 << NODES) - 1)
#define ONLY(n) (1 << (n))
#define IN(set, n) (((set) & ONLY(n)) != 0)
#define WITHIN(part, set) (((part) & ~(set)) == 0)
#define ADD(set, n) set = set | ONLY(n)
#define REMOVE(set, n) set = set & ~ONLY(n)

typedef Map {
    byte master;
    byte eligible;
    byte term /* How often the master has changed. */
}
Map maps[CHANGES + 2]; /* Every version so far, and after them the CAS in flight. */
byte version;
bool in_flight;

/* What a held reply tells its client about the write. Only lossless mode follows the write:
 * otherwise every reply, to a read or a write, is UNRELATED. */
#define NO_REPLY 0
#define UNRELATED 1
#define READ_IT 2
#define WROTE_IT 3

typedef Node {
    byte known;     /* The version of its map. */
    byte saved;     /* nodes.conf has this version, or a later one. */
    bool bidding;   /* Its CAS to change the master is in doubt. Marked in nodes.conf. */
    bool unsettled; /* It has made no change in etcd since it restarted. */
    byte leases;    /* The replicas that have answered a ping that it sent within W. */
    byte acked;     /* The replicas that have acknowledged the write to it. */
    byte listing;   /* The replicas that its CAS in doubt makes eligible. */
    byte reply;     /* The reply that it holds. */

    /* These stay zero unless a rule is left out. */
    bool forgot;   /* It will not wait for the promises of its earlier life. */
    byte late;     /* The replicas whose answers it will count from their arrival. */
    byte dropping  /* The replicas that it has stopped needing too soon. */
}
Node nodes[NODES];
byte intact = ALL; /* The nodes that have not restarted, or have caught up since. */
byte copies;       /* The nodes that have the write. */

/* What the checker knows, and no node does. */
byte crashes;
byte serving_term; /* The latest term in which a reply was released. */
bool written, told;
bool one_master = true, nothing_lost = true, goal_missed = true;

#define my nodes[me]
#define MAP(n) maps[nodes[n].known]
#define OTHERS (ALL & ~ONLY(me))
#define IS_MASTER (MAP(me).master == me)
#define SERVING (IS_MASTER && IN(intact, me))
#define CAN_CAS (my.known == version && version < CHANGES)

/* A node can be master twice, so a replica must agree with it on the term as well as the name. */
#define LINKED (IS_MASTER && MAP(peer).master == me && \
                (MAP(peer).term == MAP(me).term || !RULE(same_term)))

/* The eligible set in nodes.conf may be stale, so an unsettled master counts every member. */
#define NEEDED (my.unsettled && RULE(unsettled_needs_all) -> OTHERS \
                : MAP(me).eligible & ~my.dropping | my.listing)
#define MEMBERS_TO_HEAR (my.unsettled && RULE(unsettled_hears_all) -> OTHERS : MAP(me).eligible)

#define PROMISED WITHIN(NEEDED, my.leases)
/* A reply waits for an offset. If a sync has erased the write, other writes will reach that. */
#define CAUGHT_UP(set) (!IN(copies, me) || WITHIN(set, my.acked))
#define MUST_WAIT (my.reply == WROTE_IT && RULE(writes_wait) || \
                   my.reply == READ_IT && RULE(reads_wait))
#define REPLICATED ((!MUST_WAIT || CAUGHT_UP(NEEDED)) && \
                    (MAP(me).eligible != 0 || !RULE(no_replies_while_none_listed)))
#define MAY_EXECUTE (SERVING && my.reply == NO_REPLY && (PROMISED || RULE(check_before_sending)))
#define MAY_RELEASE (SERVING && my.reply != NO_REPLY && \
                     (PROMISED || !RULE(check_before_sending)) && (!LOSSLESS || REPLICATED))

/* Goals, which show that the rules do not keep the group safe by keeping it silent. */
#define reply_after_failover (MAP(me).term > 0)
#define write_after_failover (reply_after_failover && my.reply == WROTE_IT)
#define read_after_failover (MAP(me).term > serving_term && told && my.reply == READ_IT)
#define read_after_own_restart (my.unsettled && told && my.reply == READ_IT)

inline send_cas(new_master, new_eligible) {
    maps[version + 1].master = new_master;
    maps[version + 1].eligible = new_eligible;
    maps[version + 1].term = maps[version].term + (new_master != maps[version].master);
    in_flight = true
}

inline void_cas() {
    maps[version + 1].master = 0;
    maps[version + 1].eligible = 0;
    maps[version + 1].term = 0;
    in_flight = false
}

/* After the last crash nobody reads nodes.conf. Ignoring it then saves states. */
inline save_map() {
    my.saved = (crashes < CRASHES -> my.known : 0)
}

/* In lossless mode the old master, which has every acknowledged write, stays eligible if nobody
 * else would. Otherwise the new master would have nobody to yield to after a crash. */
inline bid_for(heir) {
    my.bidding = true;
    save_map();
    if
    :: LOSSLESS && MAP(me).eligible == ONLY(heir) && RULE(keep_old_master_if_last) ->
        send_cas(heir, ONLY(MAP(me).master))
    :: else -> send_cas(heir, MAP(me).eligible & ~ONLY(heir))
    fi
}

/* No CAS that the node has sent can commit any more. The bidding mark goes with a saved map. */
inline end_doubt() {
    if
    :: my.bidding -> save_map()
    :: else
    fi;
    my.bidding = false;
    my.listing = 0;
    my.dropping = 0
}

inline close_links() {
    my.leases = 0;
    my.late = 0;
    my.acked = 0
}

inline learn(newer) {
    if
    :: maps[newer].master == MAP(me).master -> my.known = newer
    :: else ->
        my.known = newer;
        close_links();
        my.reply = (RULE(deposed_drops_replies) -> NO_REPLY : my.reply);
        my.acked = (!RULE(inherited_writes_wait) && IN(copies, me) -> OTHERS : 0);
        if /* Otherwise a restart could take it back to a deposed master, and that one's data. */
        :: RULE(save_new_master) -> save_map()
        :: else
        fi
    fi;
    end_doubt()
}

inline wait_out_promises() {
    for (i : 0 .. NODES - 1) {
        REMOVE(nodes[i].leases, me)
    }
    i = 0
}

inline release() {
    goal_missed = !(GOAL);
    told = told || my.reply >= READ_IT;
    one_master = MAP(me).term >= serving_term;
    nothing_lost = !told || IN(copies, me);
    assert(one_master);
    assert(nothing_lost);
    assert(goal_missed);
    serving_term = MAP(me).term;
    my.reply = NO_REPLY
}

inline restart(stale) {
    crashes++;
    close_links();
    my.known = stale;
    my.bidding = my.bidding && RULE(mark_bid);
    my.unsettled = true;
    my.listing = 0;
    my.dropping = 0;
    my.reply = NO_REPLY;
    my.forgot = !RULE(restart_waits_out_promise);
    if
    :: (IS_MASTER -> RULE(restarted_master_yields) : RULE(restarted_replica_is_not_intact)) ->
        REMOVE(intact, me)
    :: else
    fi;
    save_map();
    for (i : 0 .. NODES - 1) {
        nodes[i].saved = (crashes < CRASHES -> nodes[i].saved : 0)
    }
    i = 0
}

/* What a node does by itself. */
proctype node(byte me) {
    byte i;
    do
    :: d_step {
        MAY_EXECUTE ->
        printf("%d executes a command\n", me);
        my.reply = (IN(copies, me) -> READ_IT : UNRELATED)
    }
    :: d_step {
        MAY_EXECUTE && LOSSLESS && !written ->
        printf("%d executes the write\n", me);
        written = true;
        ADD(copies, me);
        my.reply = WROTE_IT
    }
    :: d_step {
        MAY_RELEASE ->
        printf("%d releases its reply\n", me);
        release()
    }
    /* A replica may suspect its master at any time. */
    :: d_step {
        !IS_MASTER && CAN_CAS && IN(intact, me) &&
        (IN(MAP(me).eligible, me) || !RULE(only_eligible_bids)) ->
        printf("%d bids to take over\n", me);
        if
        :: RULE(wait_out_promise) && !my.forgot -> wait_out_promises()
        :: else
        fi;
        bid_for(me)
    }
    :: atomic {
        my.known < version ->
        select(i : my.known + 1 .. version);
        printf("%d learns version %d\n", me, i);
        d_step { learn(i); i = 0 }
    }
    :: d_step {
        my.known == version && (my.unsettled || my.bidding || my.listing != 0) ->
        printf("%d settles by a no-op change\n", me);
        if /* Only to read the map would leave a CAS in flight. */
        :: RULE(settle_by_changing) -> void_cas()
        :: else
        fi;
        my.unsettled = false;
        end_doubt()
    }
    /* Outside lossless mode, a restarted master may give up on members that are silent. */
    :: d_step {
        IS_MASTER && !IN(intact, me) && (!my.bidding || !RULE(handover_is_a_bid)) &&
        (!LOSSLESS || (MEMBERS_TO_HEAR & intact) == 0 || !RULE(wait_for_silent_members)) ->
        printf("%d finds nobody to yield to, and serves its own copy\n", me);
        ADD(intact, me)
    }
    :: atomic {
        crashes < CRASHES && (!LOSSLESS || intact == ALL || !RULE(one_crash_at_a_time)) ->
        if
        :: IN(copies, me) -> printf("%d loses its data\n", me); REMOVE(copies, me)
        :: true
        fi;
        select(i : my.saved .. my.known);
        printf("%d restarts with version %d\n", me, i);
        d_step { restart(i) }
    }
    od
}

/* What passes between a master, `me`, and one replica. */
proctype link(byte me, peer) {
    do
    :: d_step {
        IS_MASTER && !IN(my.leases, peer) && (LINKED || !RULE(promise_only_own_master)) &&
        (!nodes[peer].bidding || !RULE(silent_while_bidding)) ->
        printf("%d promises %d\n", peer, me);
        ADD(my.leases, peer);
        nodes[peer].forgot = false;
        my.late = my.late | (RULE(count_from_sending) -> 0 : ONLY(peer))
    }
    :: d_step {
        IN(my.late, peer) ->
        printf("%d gets a late answer from %d\n", me, peer);
        REMOVE(my.late, peer);
        ADD(my.leases, peer)
    }
    :: d_step {
        LINKED && (IN(intact, me) || !RULE(restarted_master_feeds_nobody)) ->
        printf("%d catches up with %d\n", peer, me);
        ADD(intact, peer);
        if
        :: IN(copies, me) -> ADD(copies, peer); ADD(my.acked, peer)
        :: else -> REMOVE(copies, peer)
        fi
    }
    :: d_step {
        SERVING && CAN_CAS && IN(MAP(me).eligible, peer) &&
        (!LOSSLESS || MAP(me).eligible != ONLY(peer) || !RULE(keep_last_replica)) ->
        printf("%d asks to drop %d\n", me, peer);
        my.dropping = (RULE(need_until_dropped) -> 0 : ONLY(peer));
        send_cas(me, MAP(me).eligible & ~ONLY(peer))
    }
    :: d_step {
        SERVING && LINKED && CAN_CAS && !IN(MAP(me).eligible, peer) &&
        (CAUGHT_UP(ONLY(peer)) || !RULE(catch_up_before_listing)) ->
        printf("%d asks to list %d\n", me, peer);
        my.listing = my.listing | (RULE(need_before_listing) -> ONLY(peer) : 0);
        send_cas(me, MAP(me).eligible | ONLY(peer))
    }
    /* The heir waits out no promise, so this master must not serve while the CAS is in doubt. */
    :: d_step {
        LINKED && CAN_CAS && !IN(intact, me) && IN(MAP(me).eligible & intact, peer) ->
        printf("%d asks to hand over to %d\n", me, peer);
        bid_for(peer)
    }
    od
}

/* Node 0 starts as master, with any number of eligible replicas. This process then plays etcd. */
init {
    byte a, b;
    atomic {
        select(a : 1 .. NODES);
        maps[0].eligible = ONLY(a) - 2;
        printf("version 0: master 0, eligible mask %d\n", maps[0].eligible);
        for (a : 0 .. NODES - 1) {
            run node(a);
            for (b : 0 .. NODES - 1) {
                if
                :: a != b -> run link(a, b)
                :: else
                fi
            }
        }
    }
    do
    :: d_step {
        in_flight ->
        in_flight = false;
        version++;
        printf("version %d: master %d, eligible mask %d\n",
               version, maps[version].master, maps[version].eligible)
    }
    od
}
