#include "sync/mutex.h"

#include "base/log.h"

static _Thread_local const struct mutex *held[RANK_COUNT]; /* By rank. */

static enum lock_rank rank_of(const struct mutex *mutex) {
#if IS_CHECKED
    return mutex->rank;
#else
    return 0;
#endif
}

static enum lock_rank highest_held(void) {
    enum lock_rank rank = RANK_COUNT - 1;
    while (rank > 0 && !held[rank]) rank--;
    return rank;
}

/* A mutex that was never given a rank has 0, and fails too. */
static void check_order(const struct mutex *mutex) {
    if (IS_CHECKED && rank_of(mutex) <= highest_held())
        log_panic("lock order: a mutex of rank %d is taken under one of rank %d", rank_of(mutex),
                  highest_held());
}

void mutex_lock(struct mutex *mutex) {
    check_order(mutex);
    pthread_mutex_lock(&mutex->native);
    if (IS_CHECKED) held[rank_of(mutex)] = mutex;
}

bool mutex_try_lock(struct mutex *mutex) {
    check_order(mutex);
    if (pthread_mutex_trylock(&mutex->native) != 0) return false;
    if (IS_CHECKED) held[rank_of(mutex)] = mutex;
    return true;
}

void mutex_unlock(struct mutex *mutex) {
    ASSERT(mutex_is_held(mutex));
    if (IS_CHECKED) held[rank_of(mutex)] = NULL;
    pthread_mutex_unlock(&mutex->native);
}

void mutex_wait(struct mutex *mutex, pthread_cond_t *condition) {
    ASSERT(mutex_is_held(mutex) && rank_of(mutex) == highest_held());
    pthread_cond_wait(condition, &mutex->native);
}

bool mutex_is_held(const struct mutex *mutex) { return held[rank_of(mutex)] == mutex; }
bool mutex_none_held(void) { return highest_held() == 0; }
