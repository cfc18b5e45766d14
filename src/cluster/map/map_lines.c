#include "cluster/map/map_lines.h"

#include <inttypes.h>

#include "cluster/map/map_edits.h"
#include "cluster/map/slot_text.h"
#include "formats/directives.h"
#include "text/number.h"

enum { ID_WORD, ADDRESS_WORD, FLAGS_WORD, MASTER_WORD, EPOCH_WORD = 6, FIRST_SLOT_WORD = 8 };

/* Writing */

static void write_details(struct buffer *out, const struct node *node) {
    const struct description *own = &node->description;
    buffer_printf(out, ",%s,tls-port=%d", own->hostname, own->tls_port);
    if (*own->human_name) buffer_printf(out, ",nodename=%s", own->human_name);
    if (*own->client_ipv4) buffer_printf(out, ",client-ipv4=%s", own->client_ipv4);
    if (*own->client_ipv6) buffer_printf(out, ",client-ipv6=%s", own->client_ipv6);
    if (own->client_port) buffer_printf(out, ",client-tcp-port=%d", own->client_port);
    if (own->client_tls_port) buffer_printf(out, ",client-tls-port=%d", own->client_tls_port);
    buffer_printf(out, ",shard-id=%s", node->group.text);
}

void node_write_line(struct buffer *out, const struct cluster_map *map, const struct node *node,
                     struct line_facts facts) {
    const struct group *group = group_of(map, node);
    bool is_master = node_is_master(map, node), is_own = is_me(map, node->id);
    buffer_printf(out, "%s %s:%d@%d", node->id.text, facts.ip, facts.port,
                  node->description.bus_port);
    if (facts.is_for_file)
        write_details(out, node);
    else if (*node->description.hostname)
        buffer_printf(out, ",%s", node->description.hostname);
    buffer_printf(out, " %s%s%s%s %s %" PRId64 " %" PRId64 " %" PRId64 " %s",
                  is_own ? "myself," : "", is_master ? "master" : "slave", facts.failure_flag,
                  node->description.never_takes_over ? ",nofailover" : "",
                  is_master || !*group->master.text ? "-" : group->master.text,
                  facts.ping_sent_unix_ms, facts.pong_unix_ms, group->epoch,
                  facts.is_connected ? "connected" : "disconnected");
    if (is_master && !slot_set_is_empty(&group->slots)) {
        buffer_append_byte(out, ' ');
        slot_text_write(out, &group->slots, ' ', false);
    }
    for (size_t i = 0; is_own && (is_master || facts.is_for_file) && i < map->local.marks.count;
         i++) {
        const struct mark *mark = &map->local.marks.items[i];
        buffer_printf(out, " [%u-%c-%s]", mark->slot, mark->is_importing ? '<' : '>',
                      mark->other_end.text);
    }
}

static void write_variables(struct buffer *out, const struct cluster_map *map) {
    const struct head *head = &map->head;
    buffer_printf(out, "vars currentEpoch %" PRId64 " lastVoteEpoch 0", head->epoch);
    if (*head->cluster.text)
        buffer_printf(out, " clusterId %s clusterSecret %s mapSeed %s mapVersion %" PRId64,
                      head->cluster.text, head->secret.text, head->seed.text, head->version);
    if (*map->local.refused_seed.text)
        buffer_printf(out, " refusedSeed %s", map->local.refused_seed.text);
    if (map->local.has_bid) buffer_append(out, S(" hasBid 1"));
    if (map->local.has_unproven_log) buffer_append(out, S(" hasUnprovenLog 1"));
    if (map->local.whole_at) buffer_printf(out, " wholeAt %" PRId64, map->local.whole_at);
    if (!slot_set_is_empty(&map->local.sealed)) {
        buffer_append(out, S(" sealedSlots "));
        slot_text_write(out, &map->local.sealed, ',', false);
    }
    EACH_NODE (node, map)
        if (!node_is_master(map, node) && !node->is_eligible)
            buffer_printf(out, " ineligible %s", node->id.text);
    buffer_append_byte(out, '\n');
}

void map_write_file(struct buffer *out, const struct cluster_map *map) {
    EACH_NODE (node, map) {
        node_write_line(out, map, node,
                        (struct line_facts){node->description.ip, "", node->description.port,
                                            .is_connected = true, .is_for_file = true});
        buffer_append_byte(out, '\n');
    }
    write_variables(out, map);
}

/* Reading. Each step returns whether its words made sense. */

static bool read_number(struct slice text, int64_t *number) {
    return number_parse_int(text, number) && *number >= 0 && *number < INT64_MAX;
}

static bool read_port(struct slice text, int *port) {
    int64_t number;
    if (!read_number(text, &number)) return false;
    *port = (int)MIN(number, UINT16_MAX);
    return true;
}

static bool read_detail(struct node *node, struct slice value) {
    struct description *own = &node->description;
    struct slice name = slice_split(&value, '=');
    if (slice_is(name, "nodename")) SET_TEXT(own->human_name, value);
    if (slice_is(name, "client-ipv4")) SET_TEXT(own->client_ipv4, value);
    if (slice_is(name, "client-ipv6")) SET_TEXT(own->client_ipv6, value);
    if (slice_is(name, "tcp-port")) own->tls_port = own->port; /* That one came first. */
    int *port = slice_is(name, "tcp-port")          ? &own->port
                : slice_is(name, "tls-port")        ? &own->tls_port
                : slice_is(name, "client-tcp-port") ? &own->client_port
                : slice_is(name, "client-tls-port") ? &own->client_tls_port
                                                    : NULL;
    return port ? read_port(value, port)
                : !slice_is(name, "shard-id") || id_read(value, &node->group);
}

static bool read_address(struct node *node, struct slice rest) {
    struct description *own = &node->description;
    struct slice bus_port = slice_split(&rest, ','), address = slice_split(&bus_port, '@');
    const char *colon = memrchr(address.data, ':', address.size);
    if (!colon) return false;
    struct slice ip = slice_head(address, (size_t)(colon - address.data));
    SET_TEXT(own->ip, ip);
    SET_TEXT(own->hostname, slice_split(&rest, ','));
    bool is_good = read_port(slice_skip(address, ip.size + 1), &own->port) &&
                   (!bus_port.size || read_port(bus_port, &own->bus_port));
    while (is_good && rest.size) is_good = read_detail(node, slice_split(&rest, ','));
    return is_good;
}

/* "[slot->-id]" or "[slot-<-id]" */
static bool read_mark(struct cluster_map *map, struct slice word) {
    struct slice rest = slice_skip(word, 1), slot = slice_split(&rest, '-'),
                 arrow = slice_split(&rest, '-');
    struct mark mark = {.is_importing = slice_is(arrow, "<")};
    if (!slot_parse(slot, &mark.slot) || !id_read(slice_split(&rest, ']'), &mark.other_end))
        return false;
    map_mark(map, mark);
    return true;
}

/* A replica's line may come before its master's, so for now it gets a group of its own, which names
 * its master. */
static bool read_node(struct cluster_map *map, const struct slice *words, size_t count) {
    struct id id;
    if (count < FIRST_SLOT_WORD || !id_read(words[ID_WORD], &id) || node_named(map, id))
        return false;
    if (slice_lists(words[FLAGS_WORD], ',', "handshake")) return true;
    if (slice_lists(words[FLAGS_WORD], ',', "myself")) map->local.my_id = id;
    struct node *node = record_put(map, NODES, id);
    if (!read_address(node, words[ADDRESS_WORD])) return false;
    node->description.never_takes_over = slice_lists(words[FLAGS_WORD], ',', "nofailover");
    node->is_eligible = slice_lists(words[FLAGS_WORD], ',', "slave");
    struct id master = id;
    if (node->is_eligible) id_read(words[MASTER_WORD], &master);
    const struct group *named = record_find(map, GROUPS, node->group);
    bool is_orphan = !*master.text, may_share = is_orphan && named && !*named->master.text;
    if (!*node->group.text || (named && !may_share) || (node->is_eligible && !is_orphan))
        node->group = id_random();
    struct group *group = record_put(map, GROUPS, node->group);
    group->master = master;
    bool is_good = read_number(words[EPOCH_WORD], &group->epoch);
    map->head.epoch = MAX(map->head.epoch, group->epoch);
    for (size_t i = FIRST_SLOT_WORD; is_good && i < count; i++)
        is_good = slice_starts_with(words[i], S("["))
                      ? read_mark(map, words[i])
                      : slot_text_read(words[i], ' ', &group->slots);
    return is_good;
}

static bool read_variable(struct cluster_map *map, struct slice name, struct slice value) {
    struct head *head = &map->head;
    struct id id;
    if (slice_is(name, "ineligible") && id_read(value, &id) && node_named(map, id))
        node_named(map, id)->is_eligible = false;
    if (slice_is(name, "hasBid")) map->local.has_bid = true;
    if (slice_is(name, "hasUnprovenLog")) map->local.has_unproven_log = true;
    if (slice_is(name, "wholeAt")) return read_number(value, &map->local.whole_at);
    if (slice_is(name, "currentEpoch")) return read_number(value, &head->epoch);
    if (slice_is(name, "clusterId")) return id_read(value, &head->cluster);
    if (slice_is(name, "clusterSecret")) return id_read(value, &head->secret);
    if (slice_is(name, "mapSeed")) return id_read(value, &head->seed);
    if (slice_is(name, "refusedSeed")) return id_read(value, &map->local.refused_seed);
    if (slice_is(name, "mapVersion")) return read_number(value, &head->version);
    return !slice_is(name, "sealedSlots") || slot_text_read(value, ',', &map->local.sealed);
}

static bool read_line(struct cluster_map *map, const struct slice *words, size_t count) {
    if (count == 0) return true;
    if (!slice_is(words[0], "vars")) return read_node(map, words, count);
    for (size_t i = 1; i + 1 < count; i += 2)
        if (!read_variable(map, words[i], words[i + 1])) return false;
    return count % 2;
}

static void join_replicas_to_masters(struct cluster_map *map) {
    EACH_NODE (node, map) {
        struct group *own = group_of(map, node);
        const struct node *master = node_named(map, own->master);
        if (master == node) continue;
        own->master = (struct id){0};
        if (!master || !node_is_master(map, master)) continue;
        record_remove(map, GROUPS, own->id);
        node->group = master->group;
    }
}

/* Returns the number of the first line that makes no sense, or 0. */
static size_t read_lines(struct cluster_map *map, struct slice text) {
    struct directive_reader reader = {text};
    bool is_good = true;
    while (is_good && directives_next_line(&reader))
        is_good =
            !reader.mistake && read_line(map, reader.words.list.items, reader.words.list.count);
    words_free(&reader.words);
    return is_good ? 0 : reader.number;
}

struct cluster_map *map_read_file(struct slice text, struct buffer *error) {
    struct cluster_map *map = cluster_map_create();
    size_t bad_line = read_lines(map, text), nodes = map->records[NODES].count;
    if (!bad_line) join_replicas_to_masters(map);
    const char *fault = bad_line || !nodes ? NULL
                        : my_node(map)     ? cluster_map_fault(map)
                                           : "no line is marked myself";
    if (bad_line) buffer_printf(error, "line %zu is damaged", bad_line);
    if (fault) buffer_append(error, slice_of(fault));
    map->local.standing = *map->head.cluster.text ? MEMBER : nodes > 1 ? INHERITED : ALONE;
    if (!error->size && nodes) return map;
    cluster_map_release(map);
    return NULL;
}
