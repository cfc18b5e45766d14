#include "net/loop.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "memory/vector.h"
#include "sync/counter.h"
#include "sync/mutex.h"

enum { EVENTS_PER_TURN = 256 };

/* Far enough to mean never, and near enough not to overflow. */
static const int64_t LONGEST_DELAY_MS = INT64_MAX / 4000;

struct loop {
    int epoll_fd;
    struct watch wake_watch;
    atomic_bool sleeping, woken;

    /* Twice the ticks spent waiting. During a wait it is odd, and lacks the present time. */
    _Atomic int64_t idleness;
    _Atomic int64_t turns;

    /* A nested turn overwrites these. Readiness is level-triggered, so nothing is lost. */
    struct epoll_event events[EVENTS_PER_TURN];
    int event_count, next_event;

    VECTOR(struct timer *) timers; /* A binary heap, soonest first. */

    struct mutex mailbox_mutex; /* Over `tasks` and the links in it. */
    struct link tasks;
    atomic_size_t task_count;
};

static void drain_wakeups(struct watch *watch, unsigned events) {
    eventfd_read(watch->fd, &(eventfd_t){0});
}

struct loop *loop_create(void) {
    struct loop *loop = memory_alloc_lines(sizeof *loop);
    loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    loop->wake_watch.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loop->wake_watch.on_ready = drain_wakeups;
    if (loop->epoll_fd < 0 || loop->wake_watch.fd < 0 ||
        !loop_watch(loop, &loop->wake_watch, WATCH_READ))
        log_fatal("Cannot create an event loop: %s", strerror(errno));
    loop->mailbox_mutex = (struct mutex)MUTEX(RANK_LEAF);
    link_init_list(&loop->tasks);
    return loop;
}

void loop_destroy(struct loop *loop) {
    close(loop->wake_watch.fd);
    close(loop->epoll_fd);
    VECTOR_FREE(&loop->timers);
    memory_free(loop);
}

/* Descriptors */

static bool tell_epoll(struct loop *loop, int operation, struct watch *watch, unsigned events) {
    struct epoll_event request = {.data.ptr = watch};
    if (events & WATCH_READ) request.events |= EPOLLIN;
    if (events & WATCH_WRITE) request.events |= EPOLLOUT;
    if (events & WATCH_HANGUP) request.events |= EPOLLRDHUP;
    return epoll_ctl(loop->epoll_fd, operation, watch->fd, &request) == 0;
}

void loop_offer_watch(struct loop *loop, struct watch *watch, unsigned events) {
    watch->events = events; /* First, since it is the loop's as soon as epoll has it. */
    if (!tell_epoll(loop, EPOLL_CTL_ADD, watch, events)) watch->events = 0;
}

bool loop_watch(struct loop *loop, struct watch *watch, unsigned events) {
    if (events == watch->events) return true;
    int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (!tell_epoll(loop, operation, watch, events)) {
        REQUIRE(events);
        log_write(LOG_WARNING, "Cannot watch a connection: %s", strerror(errno));
        return false;
    }
    watch->events = events;
    for (int i = loop->next_event; !events && i < loop->event_count; i++)
        if (loop->events[i].data.ptr == watch) loop->events[i].data.ptr = NULL;
    return true;
}

static void handle_events(struct loop *loop) {
    while (loop->next_event < loop->event_count) {
        struct epoll_event event = loop->events[loop->next_event++];
        struct watch *watch = event.data.ptr;
        if (!watch) continue;
        unsigned events = (event.events & EPOLLIN ? WATCH_READ : 0U) |
                          (event.events & EPOLLOUT ? WATCH_WRITE : 0U) |
                          (event.events & EPOLLRDHUP ? WATCH_HANGUP : 0U);
        events = event.events & (EPOLLERR | EPOLLHUP) ? watch->events : events & watch->events;
        if (events) watch->on_ready(watch, events);
    }
}

/* Timers */

static struct timer *timer_at(const struct loop *loop, size_t place) {
    return loop->timers.items[place - 1];
}

static void seat_timer(struct loop *loop, struct timer *timer, size_t place) {
    loop->timers.items[place - 1] = timer;
    timer->place = place;
}

/* Puts the timer in the heap, sifting it up or down from a vacant place. */
static void settle_timer(struct loop *loop, struct timer *timer, size_t place) {
    for (; place > 1 && timer_at(loop, place / 2)->due_us > timer->due_us; place /= 2)
        seat_timer(loop, timer_at(loop, place / 2), place);
    for (size_t child; (child = place * 2) <= loop->timers.count; place = child) {
        child += child < loop->timers.count &&
                 timer_at(loop, child + 1)->due_us < timer_at(loop, child)->due_us;
        if (timer_at(loop, child)->due_us >= timer->due_us) break;
        seat_timer(loop, timer_at(loop, child), place);
    }
    seat_timer(loop, timer, place);
}

void loop_cancel_timer(struct loop *loop, struct timer *timer) {
    if (!timer->place) return;
    struct timer *last = loop->timers.items[--loop->timers.count];
    if (last != timer) settle_timer(loop, last, timer->place);
    timer->place = 0;
}

void timer_aim(struct timer *timer, int64_t delay_ms) {
    ASSERT(!timer->place);
    timer->due_us = clock_steady_us() + MIN(delay_ms, LONGEST_DELAY_MS) * 1000;
}

void loop_start_timer(struct loop *loop, struct timer *timer) {
    if (timer->place) return;
    VECTOR_PUSH(&loop->timers, timer);
    settle_timer(loop, timer, loop->timers.count);
}

void loop_set_timer(struct loop *loop, struct timer *timer, int64_t delay_ms) {
    loop_cancel_timer(loop, timer);
    timer_aim(timer, delay_ms);
    loop_start_timer(loop, timer);
}

static void fire_timers(struct loop *loop) {
    int64_t now_us = clock_steady_us();
    while (loop->timers.count && timer_at(loop, 1)->due_us < now_us) {
        struct timer *timer = timer_at(loop, 1);
        loop_cancel_timer(loop, timer);
        timer->on_due(timer);
    }
}

static int wait_until_timer(const struct loop *loop, int wait_ms) {
    if (!loop->timers.count) return wait_ms;
    int64_t left_ms = (timer_at(loop, 1)->due_us - clock_steady_us() + 999) / 1000;
    return (int)MAX(0, MIN(left_ms, wait_ms < 0 ? INT32_MAX : wait_ms));
}

/* The mailbox */

void loop_wake(struct loop *loop) {
    if (!atomic_exchange(&loop->woken, true) && loop->sleeping)
        eventfd_write(loop->wake_watch.fd, 1);
}

void loop_post(struct loop *loop, struct task *task) {
    mutex_lock(&loop->mailbox_mutex);
    bool is_new = !link_is_listed(&task->link);
    if (is_new) {
        link_append(&loop->tasks, &task->link);
        loop->task_count++;
    }
    mutex_unlock(&loop->mailbox_mutex);
    if (is_new) loop_wake(loop);
}

void loop_cancel_task(struct loop *loop, struct task *task) {
    mutex_lock(&loop->mailbox_mutex);
    loop->task_count -= link_is_listed(&task->link);
    link_remove(&task->link);
    mutex_unlock(&loop->mailbox_mutex);
}

/* Tasks posted meanwhile wait for the next turn, so one that reposts itself starves nobody. */
static void run_tasks(struct loop *loop) {
    for (size_t left = loop->task_count; left > 0; left--) {
        mutex_lock(&loop->mailbox_mutex);
        struct link *link = link_pop(&loop->tasks);
        loop->task_count -= link != NULL;
        mutex_unlock(&loop->mailbox_mutex);
        if (!link) return;
        struct task *task = CONTAINER_OF(link, struct task, link);
        task->run(task);
    }
}

/* Turning */

struct loop_load loop_load(const struct loop *loop) {
    int64_t idleness = loop->idleness;
    return (struct loop_load){(idleness >> 1) + (idleness & 1 ? clock_ticks() : 0), loop->turns};
}

static int await_events(struct loop *loop, int wait_ms) {
    tally_add(&loop->turns, 1);
    tally_add(&loop->idleness, 1 - 2 * clock_ticks());
    int count = epoll_wait(loop->epoll_fd, loop->events, EVENTS_PER_TURN, wait_ms);
    tally_add(&loop->idleness, 2 * clock_ticks() - 1);
    return count;
}

void loop_turn(struct loop *loop, int wait_ms) {
    loop->sleeping = true;
    wait_ms = loop->woken || loop->task_count ? 0 : wait_until_timer(loop, wait_ms);
    int count = await_events(loop, wait_ms);
    loop->sleeping = false;
    loop->woken = false;
    loop->event_count = MAX(count, 0);
    loop->next_event = 0;
    handle_events(loop);
    fire_timers(loop);
    run_tasks(loop);
}
