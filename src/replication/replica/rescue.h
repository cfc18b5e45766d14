/* rescue.h: saves a replica's data before a master that has lost its own, as by restarting empty,
 * wipes that out.
 * Contract: of one port's rescue files, only the newest and the fullest are kept.
 * Threads:  one at a time, with nothing held. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool rescue_is_wanted(size_t old_keys, size_t new_keys); /* For data with an unrelated history. */
int rescue_save(size_t keys, int own_port);              /* Returns 0 or an errno. */

struct rescue_status {
    int64_t rescues;
    const char *latest_file;
};

struct rescue_status rescue_status(void); /* For the token's holder. */
