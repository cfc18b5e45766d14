#include "server/process/cpu_lists.h"

#include "base/clock.h"
#include "base/log.h"
#include "os/affinity.h"
#include "settings/settings.h"

enum { SEARCH_PERIOD_MS = 1000 };

static struct cpu_list {
    const char *text;
    bool is_in_force;
    struct cpus cpus;
} server = {""}, background = {""}, saving = {""}, rewriting = {""};

/* Any other thread stays on the server's CPUs. Each of these is pinned once, so an operator may
 * move it later. */
static struct {
    const char *name;
    const struct cpu_list *list;
    pid_t pinned;
} threads[] = {
    {"reaper", &background}, {"log-sync", &background},   {"sync loader", &background},
    {"saver", &saving},      {"log-rewrite", &rewriting},
};

/* Tries the list on the caller. As in Redis, a bad one does not stop the start. */
static void try_out(struct cpu_list *list) {
    if (!*list->text) return;
    bool is_list = affinity_parse(slice_of(list->text), &list->cpus);
    list->is_in_force = is_list && affinity_pin(0, &list->cpus) == 0;
    if (!list->is_in_force)
        log_write(LOG_WARNING, "The cpulist '%s' is ignored: %s", list->text,
                  is_list ? "none of its CPUs can be used" : "it is not a list such as 0,2-7:2");
}

void cpu_lists_start(void) {
    struct cpus original = affinity_of_caller();
    try_out(&background);
    try_out(&saving);
    try_out(&rewriting);
    if (background.is_in_force || saving.is_in_force || rewriting.is_in_force)
        affinity_pin(0, &original);
    try_out(&server);

    /* Background work stays where it was, and so need not compete with the workers. */
    if (server.is_in_force && !background.is_in_force) {
        background.cpus = original;
        background.is_in_force = true;
    }
}

static void pin_if_new(pid_t thread, struct slice name) {
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        if (!slice_is(name, threads[i].name) || threads[i].pinned == thread) continue;
        if (threads[i].list->is_in_force) affinity_pin(thread, &threads[i].list->cpus);
        threads[i].pinned = thread;
    }
}

void cpu_lists_pin_new_threads(void) {
    static int64_t due_ms;
    bool has_lists = background.is_in_force || saving.is_in_force || rewriting.is_in_force;
    if (!has_lists || clock_steady_ms() < due_ms) return;
    due_ms = clock_steady_ms() + SEARCH_PERIOD_MS;
    affinity_each_thread(pin_if_new);
}

#define CPU_LIST(list) SETTING_TEXT, .text = &(list).text, .flags = SETTING_FIXED

// clang-format off
const struct setting cpu_list_settings[] = {
    {"server-cpulist", CPU_LIST(server), .alias = "server_cpulist",
     .summary = "The CPUs for the workers and the main thread, such as 0,2-7:2."},
    {"bio-cpulist", CPU_LIST(background), .alias = "bio_cpulist",
     .summary = "The CPUs for freeing large values, syncing the log and loading a full sync."},
    {"bgsave-cpulist", CPU_LIST(saving), .alias = "bgsave_cpulist",
     .summary = "The CPUs for writing snapshots, including the base of the append-only log."},
    {"aof-rewrite-cpulist", CPU_LIST(rewriting), .alias = "aof_rewrite_cpulist",
     .summary = "The CPUs for the rest of a rewrite of that log."},
    {0},
};
// clang-format on
