#include "cluster/view/self.h"

#include <ctype.h>

#include "cluster/map/map_edits.h"
#include "persistence/aof/aof.h"
#include "persistence/snapshot/dump_file.h"
#include "settings/settings.h"

enum { BUS_PORT_OFFSET = 10000 };

static const char *announced_ip = "", *hostname = "", *human_name = "", *client_ipv4 = "",
                  *client_ipv6 = "";
static _Atomic int64_t announced_port, announced_tls_port, announced_bus_port, bus_port,
    client_port, client_tls_port;
static _Atomic int64_t endpoint_type, timeout_ms = 15000, needs_full_coverage = true,
                                      tombstone_seconds = 60;
static _Atomic int64_t never_takes_over;
static const char *own_group = "";
static void (*listener)(void);

int64_t node_timeout_ms(void) { return MIN(timeout_ms, INT32_MAX); }
const char *group_name(void) { return *own_group ? own_group : NULL; }
int64_t forgetting_seconds(void) { return tombstone_seconds; }
enum endpoint_type preferred_endpoint_type(void) { return (enum endpoint_type)endpoint_type; }
bool requires_full_coverage(void) { return needs_full_coverage; }
void self_set_listener(void (*on_change)(void)) { listener = on_change; }

/* In a group, what a replica announces for Sentinel's sake serves too. */
static const char *own_ip(void) {
    return *announced_ip || !group_name() ? announced_ip
                                          : *settings_find(S("replica-announce-ip"))->text;
}

bool self_announces_ip(void) { return *own_ip(); }

static int own_port(void) {
    int64_t for_sentinel = group_name() ? *settings_find(S("replica-announce-port"))->number : 0;
    return (int)(announced_port ?: for_sentinel ?: *settings_find(S("port"))->number);
}

static int own_tls_port(void) {
    return (int)(announced_tls_port ?: *settings_find(S("tls-port"))->number);
}

/* As with Redis, this counts in a group, where Sentinel would heed it, and not in a cluster. */
static int own_priority(void) {
    return group_name() ? (int)MIN(*settings_find(S("replica-priority"))->number, UINT16_MAX) : 0;
}

static bool am_hidden(void) {
    return group_name() && !*settings_find(S("replica-announced"))->number;
}

static bool persists(void) { return aof_is_wanted() || dump_file_has_rules(); }

bool self_is_outdated(const struct description *description) {
    return description->port != own_port() || description->tls_port != own_tls_port() ||
           description->priority != own_priority() || description->is_hidden != am_hidden() ||
           description->persists != persists();
}

/* There is no bus, but clients expect its port in CLUSTER NODES. */
bool self_describe(struct description *description) {
    struct description old = *description;
    if (self_announces_ip()) SET_TEXT(description->ip, slice_of(own_ip()));
    SET_TEXT(description->hostname, slice_of(hostname));
    SET_TEXT(description->human_name, slice_of(human_name));
    SET_TEXT(description->client_ipv4, slice_of(client_ipv4));
    SET_TEXT(description->client_ipv6, slice_of(client_ipv6));
    description->port = own_port();
    description->tls_port = own_tls_port();
    description->bus_port = (int)(announced_bus_port ?: bus_port ?: MIN((own_port() ?: own_tls_port()) + BUS_PORT_OFFSET, UINT16_MAX));
    description->client_port = (int)client_port;
    description->client_tls_port = (int)client_tls_port;
    description->priority = own_priority();
    description->is_hidden = am_hidden();
    description->persists = persists();
    description->never_takes_over = never_takes_over || (group_name() && !description->priority);
    return !description_equal(&old, description);
}

void self_learn_ip(struct description *description, struct slice ip) {
    if (self_announces_ip()) return;
    struct buffer bound = {0};
    setting_format(settings_find(S("bind")), &bound);
    struct slice best = {0};
    for (struct slice rest = buffer_slice(&bound); rest.size && !slice_equal(best, ip);) {
        struct slice host = slice_split(&rest, ' ');
        if (slice_starts_with(host, S("-"))) host = slice_skip(host, 1);
        if (slice_equal(host, ip) || memchr(host.data, '*', host.size) ||
            slice_is(host, "0.0.0.0") || slice_is(host, "::"))
            best = ip;
        else if (!best.data || slice_is(best, "127.0.0.1") || slice_is(best, "::1"))
            best = best.data && slice_is(host, "::1") ? best : host;
    }
    SET_TEXT(description->ip, best.data ? best : ip);
    buffer_free(&bound);
}

struct doorway doorway_of(const struct description *description, enum endpoint_type type) {
    struct doorway doorway = {.ports = {description->client_port ?: description->port,
                                        description->client_tls_port ?: description->tls_port}};
    const char *const client_ips[] = {description->client_ipv4, description->client_ipv6};
    for (size_t i = 0; i < COUNT_OF(client_ips); i++) {
        const char *ip = *client_ips[i] ? client_ips[i] : description->ip;
        const char *name = *description->hostname ? description->hostname : "?";
        SET_TEXT(doorway.hosts[i], slice_of(type == BY_IP ? ip : type == BY_HOSTNAME ? name : ""));
    }
    return doorway;
}

/* Settings. Their text goes into lines that are split at spaces and commas. */

static bool is_made_of(struct slice text, const char *punctuation) {
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum((uint8_t)text.data[i]) && !(text.data[i] && strchr(punctuation, text.data[i])))
            return false;
    return true;
}

static const char *check_hostname(struct slice name) {
    if (name.size >= NAME_SIZE) return "Hostnames must be less than 256 characters";
    return is_made_of(name, "-.")
               ? NULL
               : "Hostnames may only contain alphanumeric characters, hyphens or dots";
}

static bool is_ip(struct slice text) {
    char ip[IP_SIZE];
    SET_TEXT(ip, text);
    return strlen(ip) == text.size && socket_is_ip(ip);
}

static const char *check_host(struct slice host) {
    return is_ip(host) ? NULL : check_hostname(host);
}
static const char *check_ip(struct slice ip) {
    return !ip.size || is_ip(ip) ? NULL : "Invalid IP address";
}

static const char *check_human_name(struct slice name) {
    return name.size < NAME_SIZE && is_made_of(name, "-._:/@*+!#$%&()[]{}<>?^|~;")
               ? NULL
               : "Announced human node name contained invalid character";
}

static const char *check_group(struct slice name) {
    return name.size < NAME_SIZE && is_made_of(name, "-._")
               ? NULL
               : "it may have up to 255 letters, digits, hyphens, dots and underscores";
}

static const char *apply(void) {
    if (listener) listener();
    return NULL;
}

#define TEXT(variable, check) SETTING_TEXT, .text = &(variable), .parse = (check), .apply = apply
#define PORT(variable) SETTING_INT, &(variable), 0, UINT16_MAX, .apply = apply

// clang-format off
const struct setting self_settings[] = {
    {"cluster-group", SETTING_TEXT, .text = &own_group, .parse = check_group,
     .flags = SETTING_FIXED,
     .summary = "Outside cluster mode: the group in cluster-etcd that this server fails over in. "
                "Sentinel clients call this the master's name."},
    {"cluster-announce-ip", TEXT(announced_ip, check_host),
     .summary = "The address that nodes and clients are given, if not the one learnt at MEET."},
    {"cluster-announce-port", PORT(announced_port),
     .summary = "The port that they are given, if not its own."},
    {"cluster-announce-tls-port", PORT(announced_tls_port),
     .summary = "The TLS port that they are given, if not its own."},
    {"cluster-announce-hostname", TEXT(hostname, check_hostname),
     .summary = "A host name that clients are given too, or instead."},
    {"cluster-announce-human-nodename", TEXT(human_name, check_human_name),
     .summary = "A name for this node in other nodes' logs."},
    {"cluster-announce-client-ipv4", TEXT(client_ipv4, check_ip),
     .summary = "The address that clients alone are given, if they came by IPv4."},
    {"cluster-announce-client-ipv6", TEXT(client_ipv6, check_ip),
     .summary = "The address that clients alone are given, if they came by IPv6."},
    {"cluster-announce-client-port", PORT(client_port),
     .summary = "The port that clients alone are given."},
    {"cluster-announce-client-tls-port", PORT(client_tls_port),
     .summary = "The TLS port that clients alone are given."},
    {"cluster-announce-bus-port", PORT(announced_bus_port),
     .summary = "The bus port that CLUSTER NODES shows, in place of cluster-port."},
    {"cluster-port", PORT(bus_port), .flags = SETTING_FIXED,
     .summary = "The bus port that CLUSTER NODES shows. Nothing listens there: nodes use the data "
                "port."},
    {"cluster-preferred-endpoint-type", SETTING_CHOICE, &endpoint_type, .apply = apply,
     .choices = (const char *const[]){"ip", "hostname", "unknown-endpoint", NULL},
     .summary = "What redirects and CLUSTER SLOTS give as a node's host."},
    {"cluster-node-timeout", SETTING_INT, &timeout_ms, 0, INT64_MAX,
     .summary = "Milliseconds of silence after which a node counts as failed."},
    {"cluster-replica-no-failover", SETTING_BOOL, &never_takes_over, .apply = apply,
     .alias = "cluster-slave-no-failover",
     .summary = "Whether this replica takes over only when it is told to."},
    {"cluster-blacklist-ttl", SETTING_INT, &tombstone_seconds, 0, INT64_MAX,
     .summary = "Seconds for which CLUSTER FORGET still answers OK about a node that has gone."},
    {"cluster-require-full-coverage", SETTING_BOOL, &needs_full_coverage, .apply = apply,
     .summary = "Whether the cluster is down while any slot has no owner, or a failed one."},
    {0},
};
// clang-format on
