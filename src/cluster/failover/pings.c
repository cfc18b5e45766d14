#include "cluster/failover/pings.h"

#include <errno.h>

#include "base/clock.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/meeting.h"
#include "cluster/peers/wire.h"
#include "cluster/view/view.h"
#include "formats/resp/resp.h"
#include "net/socket.h"
#include "text/number.h"

enum { MOST_UNANSWERED = 16, STUCK_MS = 2000 };

/* This node's link to one member. */
struct line {
    struct link link;
    struct id member;
    char host[NAME_SIZE];
    int port;

    /* Looking up a name may block, so another thread makes the socket. */
    struct task dial, dialled;
    bool is_dialling;
    int fd, failure;

    struct wire *wire;
    bool is_greeted; /* Until then the other node would read a ping as a client's command. */
    int unanswered;
    int64_t active_ms, lost_ms;
};

static struct loop *loop;
static struct agent dialler;
static const struct ping_ops *ops;
static struct link lines = LINK_LIST(lines);

static struct line *line_to(struct id member) {
    LINK_EACH (struct line, line, &lines, link)
        if (id_equal(line->member, member)) return line;
    return NULL;
}

/* Frames. Words that a later version may add are skipped. */

static void send_report(struct wire *wire, const char *verb, int64_t stamp, struct report report) {
    struct buffer frame = {0};
    struct slice words[] = {slice_of(verb),
                            INT_SLICE(stamp),
                            INT_SLICE(report.flags),
                            INT_SLICE(report.offset),
                            INT_SLICE(report.covered_offset),
                            INT_SLICE(report.window_ms),
                            INT_SLICE(report.version)};
    resp_write_command(&frame, words, COUNT_OF(words));
    wire_send(wire, buffer_slice(&frame));
    buffer_free(&frame);
}

static bool read_report(const struct slice *words, size_t count, int64_t *stamp,
                        struct report *report) {
    int64_t *const fields[] = {stamp,
                               &report->flags,
                               &report->offset,
                               &report->covered_offset,
                               &report->window_ms,
                               &report->version};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (i + 1 >= count || !number_parse_int(words[i + 1], fields[i])) return false;
    return report->window_ms >= 0 && report->window_ms <= LONGEST_WINDOW_MS;
}

static struct member *note_report(struct id id, struct report report) {
    struct member *member = member_named(id);
    if (!member) return NULL;
    member->report = report;
    member->heard_ms = clock_boot_ms();
    member->is_gone = false;
    return member;
}

static struct report describe(void) {
    members_lock();
    struct report report = ops->describe();
    members_unlock();
    return report;
}

static void ping(struct line *line) {
    if (!line || !line->is_greeted || line->unanswered >= MOST_UNANSWERED) return;
    if (line->unanswered++ == 0) line->active_ms = clock_boot_ms();
    int64_t stamp = clock_boot_ms();
    send_report(line->wire, "PING", stamp, describe());
}

/* Links that others have opened */

static bool take_ping(struct wire *wire, const struct slice *words, size_t count) {
    int64_t stamp;
    struct report report;
    if (!slice_is(words[0], "PING")) return true;
    if (!read_report(words, count, &stamp, &report)) return false;
    members_lock();
    struct member *member = note_report(wire_node(wire), report);
    struct report answer = ops->describe();
    bool pings_back = member && ops->take_ping(member, &answer);
    members_unlock();
    send_report(wire, "PONG", stamp, answer);
    if (pings_back) ping(line_to(wire_node(wire)));
    return true;
}

struct arrival {
    struct task task;
    struct connection connection;
    struct id caller;
};

static void take_arrival(struct task *task) {
    static const struct wire_ops wire_ops = {take_ping};
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    send_report(wire_adopt(loop, arrival->caller, arrival->connection, &wire_ops), "PONG", 0,
                describe());
    memory_free(arrival);
}

void pings_adopt(struct connection connection, struct id caller) {
    loop_post(loop, &NEW(struct arrival, {take_arrival}, connection, caller)->task);
}

/* This node's own links */

static bool take_answer(struct wire *wire, const struct slice *words, size_t count) {
    struct line *line = line_to(wire_node(wire));
    int64_t stamp;
    struct report report;
    if (!slice_is(words[0], "PONG")) return line->is_greeted;
    if (!read_report(words, count, &stamp, &report)) return false;
    members_lock();
    struct member *member = note_report(line->member, report);
    if (member) ops->take_answer(member, stamp);
    members_unlock();
    line->active_ms = clock_boot_ms();
    line->lost_ms = 0;
    if (line->is_greeted) {
        line->unanswered--;
    } else {
        line->is_greeted = true;
        ping(line);
    }
    return true;
}

static void note_gone(const struct line *line) {
    members_lock();
    struct member *member = member_named(line->member);
    if (member && !member->is_gone) member->is_gone = true, ops->note_gone();
    members_unlock();
}

/* A proxy in front of a dead server accepts, and then hangs up. */
static void note_end(struct wire *wire) {
    struct line *line = line_to(wire_node(wire));
    int failure = wire_connect_failure(wire);
    if (line->wire && !line->is_greeted && (!failure || failure == ECONNREFUSED)) note_gone(line);
    line->wire = NULL;
    line->is_greeted = false;
    line->unanswered = 0;
}

static void hang_up(struct line *line) {
    struct wire *wire = line->wire;
    line->wire = NULL;
    if (wire) wire_close(wire);
}

static void make_socket(struct task *task) {
    struct line *line = CONTAINER_OF(task, struct line, dial);
    line->fd = socket_connect(line->host, line->port, 0);
    line->failure = errno;
    loop_post(loop, &line->dialled);
}

static void open_wire(struct task *task) {
    static const struct wire_ops wire_ops = {take_answer, note_end};
    struct line *line = CONTAINER_OF(task, struct line, dialled);
    line->is_dialling = false;
    if (line->fd < 0 && line->failure == ECONNREFUSED) note_gone(line);
    if (line->fd < 0) return;
    line->wire = wire_open(loop, line->member, line->fd, &wire_ops);
    struct buffer opening = {0};
    const struct cluster_map *map = view_acquire();
    meeting_write_opening(&opening, "GUARD", map->head.secret, map->local.my_id,
                          slice_of(line->member.text));
    cluster_map_release(map);
    wire_send(line->wire, buffer_slice(&opening));
    buffer_free(&opening);
}

static void keep_line(struct line *line, const struct node *node) {
    int64_t now_ms = clock_boot_ms();
    if (line->is_dialling) return;
    bool has_moved =
        strcmp(line->host, node->description.ip) != 0 || line->port != node_peer_port(node);
    bool is_stuck = (line->unanswered || !line->is_greeted) && now_ms - line->active_ms > STUCK_MS;
    if (has_moved || is_stuck) hang_up(line);
    ping(line);
    if (line->wire) return;
    line->lost_ms = line->lost_ms ?: now_ms;
    if (!has_moved && now_ms - line->active_ms < MIN(now_ms - line->lost_ms, window_ms()) / 4)
        return;
    memcpy(line->host, node->description.ip, sizeof line->host);
    line->port = node_peer_port(node);
    line->active_ms = now_ms;
    line->is_dialling = true;
    loop_post(dialler.loop, &line->dial);
}

static bool is_member(const struct cluster_map *map, const struct node *node) {
    return node && map->local.standing == MEMBER && !is_me(map, node->id) &&
           id_equal(node->group, my_node(map)->group);
}

static struct line *add_line(struct id member) {
    struct line *line =
        NEW(struct line, .member = member, .dial.run = make_socket, .dialled.run = open_wire);
    link_append(&lines, &line->link);
    return line;
}

void pings_send(void) {
    members_lock();
    EACH_MEMBER (member)
        if (!line_to(member->id)) add_line(member->id);
    members_unlock();
    const struct cluster_map *map = view_acquire();
    LINK_EACH (struct line, line, &lines, link) {
        const struct node *node = node_named(map, line->member);
        if (is_member(map, node)) {
            keep_line(line, node);
        } else if (!line->is_dialling) {
            hang_up(line);
            link_remove(&line->link);
            memory_free(line);
        }
    }
    cluster_map_release(map);
}

void pings_start(struct loop *own_loop, const struct ping_ops *own_ops) {
    loop = own_loop;
    ops = own_ops;
    agent_prepare(&dialler);
    agent_start(&dialler, "failover-dial");
}
