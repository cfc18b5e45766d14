/* gatherer.h: the thread that asks every master for its part of a query, and replies with them all:
 * see engine/admission/gathering.h.
 * Contract: an answer covers every slot that has an owner, or else is an error. The parts are not
 * of one instant. */
#pragma once

void gatherer_prepare(void); /* Before the workers start. */
void gatherer_start(void);
