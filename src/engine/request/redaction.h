/* redaction.h: a command's words as others may see them, without passwords. */
#pragma once
#include "engine/request/request.h"

/* NULL if the request holds no secret. Otherwise an array as long as its words, to be released with
 * memory_free, that shares their bytes and has "(redacted)" for each secret. */
struct slice *redaction_of(const struct request *request);
