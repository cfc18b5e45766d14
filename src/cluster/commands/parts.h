/* parts.h: this node's part of the answer to a query: see engine/admission/gathering.h.
 * A node that gathers keeps a GATHER link to this one, on which each message is a RESP array:
 *
 *   request:  database, and the query's words
 *   part:     error, or nothing | the slots that it speaks for, a bit each | the part itself */
#pragma once
#include "cluster/peers/meeting.h"
#include "formats/resp/resp.h"
#include "store/db.h"

enum { PART_ERROR, PART_SLOTS, PART_BODY, PART_WORDS };

void parts_prepare(void);
void parts_start(void);
void parts_adopt(struct connection connection, struct id caller);

/* Appends the message that answers a request. Nothing may be held. */
void parts_answer(struct db *db, const slice_vector *request, struct buffer *message);

/* These give a message's words, which point into it. The second waits for a whole one, and its
 * words last until the exchange's next read. */
bool message_parse(struct slice message, slice_vector *words);
bool message_receive(struct exchange *exchange, slice_vector *words);
