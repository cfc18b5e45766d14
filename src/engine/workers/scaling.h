/* scaling.h: how many workers the load is worth, found by trial.
 *
 * When those in use are full, it tries more, and keeps them for as long as clearly more commands
 * get done than the fewer could manage. More workers do not help writers of one key, or a server
 * that shares its CPUs with its clients. So after a trial that fails, it waits longer before the
 * next. Contract: it only computes. A zeroed one, with `most` set, uses one worker. */
#pragma once
#include <stdint.h>

enum { SCALING_LEVELS = 12 };

struct scaling {
    unsigned most;

    unsigned level;
    double capacity[SCALING_LEVELS]; /* Commands a second at each level, when it was last full. */
    double rate, busy, cpus;         /* Running means, at this level. */
    unsigned windows, full_windows;  /* At this level, and in a row. */

    /* After a trial has failed, the same load gets another once it has been full for so long. */
    int64_t pause_us, full_for_us;
    double failed_capacity;
};

/* What the workers in use did in a window of some milliseconds. */
struct window {
    int64_t length_us, commands;
    double busy; /* Their mean, from 0 to 1. */
    double cpus; /* How many CPUs' time they got. */
};

unsigned scaling_workers(const struct scaling *scaling);
void scaling_note(struct scaling *scaling, struct window window);
