/* All is kept in id_maps, so that a twin shares it. Their keys are pairs of numbers:
 *
 *   producers   (hash of its name, its number)  ->  name, how many messages
 *   messages    (producer's number, turn)       ->  iid, entry, when it lapses
 *   by_name     (hash of both names, turn)      ->  producer's number
 *   by_lapse    (when it lapses, turn)          ->  producer's number */
#include "types/stream/stream_producers.h"

#include "base/hashing.h"
#include "base/macros.h"
#include "memory/refcount.h"
#include "structures/trees/id_map.h"

enum {
    /* Redis looks for lapsed messages once a second. If we forgot one sooner and added it anew, a
     * Redis replica would take that for a duplicate, and lose the entry. */
    GRACE_MS = 1000,
    MOST_SWEPT = 100,
    LIMIT_BITS = 15, /* For a number of messages, and the bit that makes packed limits odd. */
};

struct producers_body {
    struct producer_limits limits;
    struct producer_totals totals;
    bool has_own_limits;
    uint64_t last_number; /* Of a producer or a turn. */
    size_t name_bytes;
    struct id_map producers, messages, by_name, by_lapse;
};

struct name {
    struct refcount refcount;
    size_t size;
    char text[];
};

/* How producers and messages both start. */
struct named {
    struct stream_id key;
    struct name *name;
};

struct producer {
    struct named named;
    size_t size;
};

struct kept_message {
    struct named named;
    struct stream_id entry;
    int64_t lapse_ms;
    uint64_t producer_hash;
};

struct message_link {
    struct stream_id key;
    uint64_t producer_number;
};

/* Names */

static struct name *name_create(struct producers_body *body, struct slice text) {
    struct name *name = memory_alloc(sizeof *name + text.size);
    *name = (struct name){.size = text.size};
    memcpy(name->text, text.data, text.size);
    body->name_bytes += memory_size(name);
    return name;
}

static struct slice name_of(const struct named *named) {
    return (struct slice){named->name->text, named->name->size};
}

static void share_name(const void *record) {
    refcount_add(&((const struct named *)record)->name->refcount);
}

static void release_name(const void *record) {
    struct name *name = ((const struct named *)record)->name;
    if (refcount_drop(&name->refcount, name)) stranded_free(name);
}

static void remove_named(struct producers_body *body, struct id_map *map,
                         const struct named *named) {
    body->name_bytes -= memory_size(named->name);
    id_map_remove(map, named->key);
}

/* The handle */

static bool has_body(const struct producers *producers) {
    return producers->body && !(producers->packed_limits & 1);
}

static const struct producers_body *body_to_read(const struct producers *producers) {
    static const struct producers_body unused;
    return has_body(producers) ? producers->body : &unused;
}

static struct producers_body *body_to_edit(struct producers *producers) {
    static const struct id_map_traits traits = {share_name, release_name};
    if (!has_body(producers))
        producers->body = NEW(struct producers_body, producers_limits(producers),
                              .producers.traits = &traits, .messages.traits = &traits);
    return producers->body;
}

static void empty(struct producers_body *body) {
    id_map_clear(&body->producers);
    id_map_clear(&body->messages);
    id_map_clear(&body->by_name);
    id_map_clear(&body->by_lapse);
    body->name_bytes = 0;
}

struct producers producers_create(struct producer_limits limits) {
    return (struct producers){
        .packed_limits = (uintptr_t)(limits.seconds << LIMIT_BITS | limits.messages << 1 | 1)};
}

struct producers producers_twin(const struct producers *producers) {
    if (!has_body(producers)) return *producers;
    struct producers_body *twin = memory_copy(producers->body, sizeof *twin);
    twin->producers = id_map_twin(&twin->producers);
    twin->messages = id_map_twin(&twin->messages);
    twin->by_name = id_map_twin(&twin->by_name);
    twin->by_lapse = id_map_twin(&twin->by_lapse);
    return (struct producers){.body = twin};
}

void producers_free(struct producers *producers) {
    if (!has_body(producers)) return;
    empty(producers->body);
    memory_free(producers->body);
}

bool producers_are_unused(const struct producers *producers) {
    const struct producers_body *body = body_to_read(producers);
    return !body->has_own_limits && !body->messages.count && !body->totals.added &&
           !body->totals.duplicates;
}

struct producer_limits producers_limits(const struct producers *producers) {
    if (has_body(producers)) return producers->body->limits;
    int64_t packed = (int64_t)producers->packed_limits;
    return (struct producer_limits){packed >> LIMIT_BITS, packed % (1 << LIMIT_BITS) >> 1};
}

void producers_set_limits(struct producers *producers, struct producer_limits limits) {
    struct producers_body *body = body_to_edit(producers);
    empty(body);
    body->limits = limits;
    body->has_own_limits = true;
}

struct producer_totals producers_totals(const struct producers *producers) {
    return body_to_read(producers)->totals;
}

void producers_set_totals(struct producers *producers, struct producer_totals totals) {
    body_to_edit(producers)->totals = totals;
}

/* Finding */

/* Visits the records whose keys start with `first`. */
#define EACH_UNDER(type, record, map, first)                                                       \
    for (const type *record = id_map_at_least(map, (struct stream_id){first, 0});                  \
         record && ((const struct stream_id *)record)->ms == (first);                              \
         record = id_map_after(map, *(const struct stream_id *)record))

static uint64_t number_of(const struct producer *producer) { return producer->named.key.sequence; }

static const struct producer *producer_of(const struct producers_body *body,
                                          const struct kept_message *kept) {
    return id_map_get(&body->producers,
                      (struct stream_id){kept->producer_hash, kept->named.key.ms});
}

static const struct kept_message *follow(const struct producers_body *body,
                                         const struct message_link *link) {
    return id_map_get(&body->messages,
                      (struct stream_id){link->producer_number, link->key.sequence});
}

static const struct kept_message *oldest_of(const struct producers_body *body, uint64_t number) {
    return id_map_at_least(&body->messages, (struct stream_id){number, 0});
}

static struct message message_of(const struct producer *producer, const struct kept_message *kept) {
    return (struct message){{name_of(&producer->named), name_of(&kept->named)},
                            kept->entry,
                            kept->lapse_ms,
                            kept->named.key.sequence};
}

static uint64_t hash_in(uint64_t producer_number, struct slice iid) {
    return hash_of(iid) + producer_number;
}

static struct stream_id name_key(const struct kept_message *kept) {
    struct stream_id key = kept->named.key;
    return (struct stream_id){hash_in(key.ms, name_of(&kept->named)), key.sequence};
}

static struct stream_id lapse_key(const struct kept_message *kept) {
    return (struct stream_id){(uint64_t)kept->lapse_ms, kept->named.key.sequence};
}

static bool has_lapsed(const struct message_link *by_lapse, int64_t now_ms) {
    return by_lapse && (int64_t)by_lapse->key.ms <= now_ms;
}

static const struct producer *find_producer(const struct producers_body *body, struct slice name) {
    uint64_t hash = hash_of(name);
    EACH_UNDER(struct producer, producer, &body->producers, hash) {
        if (slice_equal(name_of(&producer->named), name)) return producer;
    }
    return NULL;
}

static const struct kept_message *find_iid(const struct producers_body *body,
                                           const struct producer *producer, struct slice iid) {
    if (!producer) return NULL;
    uint64_t hash = hash_in(number_of(producer), iid);
    EACH_UNDER(struct message_link, link, &body->by_name, hash) {
        const struct kept_message *kept = follow(body, link);
        if (link->producer_number == number_of(producer) && slice_equal(name_of(&kept->named), iid))
            return kept;
    }
    return NULL;
}

static const struct kept_message *find_message(const struct producers_body *body,
                                               struct message_name name) {
    return find_iid(body, find_producer(body, name.producer), name.iid);
}

bool producers_find(const struct producers *producers, struct message_name name, int64_t now_ms,
                    struct stream_id *entry) {
    const struct kept_message *kept = find_message(body_to_read(producers), name);
    if (!kept || kept->lapse_ms <= now_ms) return false;
    *entry = kept->entry;
    return true;
}

bool producers_next(struct message_walk *walk, struct message *message) {
    const struct producers_body *body = body_to_read(walk->producers);
    const struct kept_message *kept = id_map_after(&body->messages, walk->position);
    if (!kept) return false;
    const struct producer *producer = producer_of(body, kept);
    walk->position = kept->named.key;
    walk->producer_size = producer->size;
    *message = message_of(producer, kept);
    return true;
}

/* Adding and dropping */

static struct producer *add_producer(struct producers_body *body, struct stream_id key,
                                     struct slice name) {
    struct producer producer = {{key, name_create(body, name)}};
    id_map_add(&body->producers, &producer, sizeof producer);
    return id_map_edit(&body->producers, key);
}

static struct producer *producer_to_edit(struct producers_body *body, struct slice name) {
    const struct producer *known = find_producer(body, name);
    if (known) return id_map_edit(&body->producers, known->named.key);
    return add_producer(body, (struct stream_id){hash_of(name), ++body->last_number}, name);
}

static void keep(struct producers_body *body, struct producer *producer,
                 const struct message *message) {
    uint64_t number = number_of(producer);
    struct kept_message kept = {{{number, message->turn}, name_create(body, message->name.iid)},
                                message->entry,
                                message->lapse_ms,
                                producer->named.key.ms};
    struct message_link by_name = {name_key(&kept), number}, by_lapse = {lapse_key(&kept), number};
    id_map_add(&body->messages, &kept, sizeof kept);
    id_map_add(&body->by_name, &by_name, sizeof by_name);
    id_map_add(&body->by_lapse, &by_lapse, sizeof by_lapse);
    producer->size++;
}

static void drop(struct producers_body *body, const struct kept_message *kept,
                 struct message_witness witness) {
    struct producer *producer = id_map_edit(&body->producers, producer_of(body, kept)->named.key);
    struct message message = message_of(producer, kept);
    if (witness.before_drop) witness.before_drop(&message, witness.context);
    id_map_remove(&body->by_name, name_key(kept));
    id_map_remove(&body->by_lapse, lapse_key(kept));
    remove_named(body, &body->messages, &kept->named);
    if (--producer->size == 0) remove_named(body, &body->producers, &producer->named);
}

/* The time counts from the entry's ID, so every server that has the message agrees on it. */
static int64_t lapse_time(const struct producers_body *body, struct stream_id entry,
                          int64_t now_ms) {
    int64_t added_ms = (int64_t)MIN(entry.ms, (uint64_t)INT64_MAX / 2);
    return MAX(added_ms + body->limits.seconds * 1000, now_ms) + GRACE_MS;
}

/* The producer stays where it is, since it is never left without a message. */
static void add(struct producers_body *body, struct producer *producer, struct slice iid,
                struct stream_id entry, int64_t now_ms, struct message_witness witness) {
    const struct kept_message *displaced = find_iid(body, producer, iid);
    if (!displaced && producer->size == (size_t)body->limits.messages)
        displaced = oldest_of(body, number_of(producer));
    struct stream_id displaced_key = displaced ? displaced->named.key : ID_MIN;
    keep(body, producer,
         &(struct message){
             {.iid = iid}, entry, lapse_time(body, entry, now_ms), ++body->last_number});
    if (displaced) drop(body, id_map_get(&body->messages, displaced_key), witness);
}

void producers_add(struct producers *producers, struct message_name name, struct stream_id entry,
                   int64_t now_ms, struct message_witness witness) {
    struct producers_body *body = body_to_edit(producers);
    add(body, producer_to_edit(body, name.producer), name.iid, entry, now_ms, witness);
}

bool producers_load(struct producers *producers, struct slice name,
                    bool (*next)(void *context, struct slice *iid, struct stream_id *entry),
                    void *context) {
    if (find_producer(body_to_read(producers), name)) return false;
    struct producer *producer = NULL;
    struct slice iid;
    for (struct stream_id entry; next(context, &iid, &entry);) {
        if (!producer) producer = producer_to_edit(body_to_edit(producers), name);
        add(producers->body, producer, iid, entry, 0, (struct message_witness){0});
    }
    return true;
}

void producers_sweep(struct producers *producers, int64_t now_ms, struct message_witness witness) {
    if (LIKELY(!has_body(producers))) return;
    struct producers_body *body = producers->body;
    for (int left = MOST_SWEPT; left > 0; left--) {
        const struct message_link *first = id_map_first(&body->by_lapse);
        if (!has_lapsed(first, now_ms)) return;
        drop(body, follow(body, first), witness);
    }
}

void producers_take_back(struct producers *producers, struct message_name name) {
    drop(producers->body, find_message(producers->body, name), (struct message_witness){0});
}

void producers_put_back(struct producers *producers, const struct message *message) {
    keep(producers->body, producer_to_edit(producers->body, message->name.producer), message);
}

struct producers producers_copy(const struct producers *producers) {
    struct producers copy = producers_create(producers_limits(producers));
    if (!has_body(producers)) return copy;
    const struct producers_body *from = producers->body;
    struct producers_body *to = body_to_edit(&copy);
    to->totals = from->totals;
    to->has_own_limits = from->has_own_limits;
    ID_MAP_EACH (const struct producer, producer, &from->producers) {
        struct producer *own = add_producer(to, producer->named.key, name_of(&producer->named));
        EACH_UNDER(struct kept_message, kept, &from->messages, number_of(producer)) {
            struct message message = message_of(producer, kept);
            keep(to, own, &message);
        }
    }
    to->last_number = from->last_number;
    return copy;
}

/* Measuring and checking */

static bool have_all_lapsed(const struct producers_body *body, uint64_t number, int64_t now_ms) {
    EACH_UNDER(struct kept_message, kept, &body->messages, number) {
        if (kept->lapse_ms > now_ms) return false;
    }
    return true;
}

struct producer_census producers_census(const struct producers *producers, int64_t now_ms) {
    const struct producers_body *body = body_to_read(producers);
    if (has_lapsed(id_map_last(&body->by_lapse), now_ms)) return (struct producer_census){0};
    struct producer_census census = {body->producers.count, body->messages.count};
    ID_MAP_EACH (const struct message_link, link, &body->by_lapse) {
        if (!has_lapsed(link, now_ms)) break;
        uint64_t number = link->producer_number;
        census.messages--;
        census.producers -=
            follow(body, link) == oldest_of(body, number) && have_all_lapsed(body, number, now_ms);
    }
    return census;
}

size_t producers_memory(const struct producers *producers) {
    if (!has_body(producers)) return 0;
    const struct producers_body *body = producers->body;
    return memory_size(body) + body->name_bytes + body->producers.bytes + body->messages.bytes +
           body->by_name.bytes + body->by_lapse.bytes;
}

size_t producers_blocks(const struct producers *producers) {
    const struct producers_body *body = body_to_read(producers);
    return body->producers.count + body->messages.count;
}

bool producers_are_valid(const struct producers *producers) {
    const struct producers_body *body = body_to_read(producers);
    size_t count = 0, name_bytes = 0;
    ID_MAP_EACH (const struct producer, producer, &body->producers) {
        size_t size = 0;
        EACH_UNDER(struct kept_message, kept, &body->messages, number_of(producer)) {
            if (find_iid(body, producer, name_of(&kept->named)) != kept) return false;
            if (!id_map_get(&body->by_lapse, lapse_key(kept))) return false;
            name_bytes += memory_size(kept->named.name);
            size++;
        }
        if (size == 0 || size != producer->size || size > (size_t)body->limits.messages)
            return false;
        name_bytes += memory_size(producer->named.name);
        count += size;
    }
    return name_bytes == body->name_bytes && count == body->messages.count &&
           count == body->by_name.count && count == body->by_lapse.count;
}
