/* syntax.h: turns a syntax line into the argument tree of COMMAND DOCS. A command's row uses these:
 *
 *   name        a value            WORD         a literal token, which may lead a value
 *   [a b]       optional           <a | b>      a required choice
 *   [a | b]     optional choice    a [a ...]    one or more; [a ...] alone is none or more
 *
 * A line in the tables of facts may also have a label before an item, and marks after it:
 *
 *   label=a     its name, where that is not its text. Brackets with a label are an argument
 *               themselves, even around a single item
 *   a:int       its type, or :double, :time, :pattern or :string
 *   a#1         a key of the second key spec. The word `key` needs no #0
 *   a...        one or more. In [WORD a]... the token is repeated too
 *   a@6.2.0     the version that brought it
 *   a!6.2.0     the version that deprecated it */
#pragma once
#include "formats/resp/reply.h"

void syntax_reply_arguments(struct reply *reply, const char *syntax);
