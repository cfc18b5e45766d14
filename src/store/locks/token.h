/* token.h: the one token, whose holder alone may wait for a shard while holding another. */
#pragma once
#include <stdbool.h>

struct db;

/* Says who is to be woken when this db has failed to get the token or a shard. Any db that had the
 * same waker is busy with something else, and loses its claim to be next. */
void db_use_waker(struct db *db, unsigned id);

/* Start these with no shard held. db_unlock gives the token back.
 * After a millisecond, threads get the token in the order of their first try. One that failed holds
 * its place, so it must try again soon, or end its wait. */
bool db_try_take_token(struct db *db);
void db_take_token(struct db *db); /* Waits. */

/* One try, which takes no place in line, and so is safe with shards held. */
bool db_try_add_token(struct db *db);

/* Ends a wait for the token, if there has been no try since the last call. Keep calling it, until
 * it says that there is no wait. */
bool db_end_idle_wait(struct db *db);

/* While it `keeps` the token, unlocking leaves it with this db for the next command, until
 * db_return_token. That does nothing to a token in use. */
void db_keep_token(struct db *db, bool keeps);
void db_return_token(struct db *db);

void db_stop_using_token(struct db *db); /* For db_unlock. */
