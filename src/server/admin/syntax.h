/* syntax.h: turns a row's syntax line into the argument tree of COMMAND DOCS.
 *
 *   name        a value            WORD         a literal token, which may lead a value
 *   [a b]       optional           <a | b>      a required choice
 *   [a | b]     optional choice    a [a ...]    one or more; [a ...] alone is none or more */
#pragma once
#include "formats/resp/reply.h"

void syntax_reply_arguments(struct reply *reply, const char *syntax);
