/* function_calls.h: runs a function in an interpreter where its library's variables are right. */
#pragma once
#include "scripting/functions.h"

/* The run needs only its client and arguments. */
enum status function_call(struct function *function, struct run *run, bool read_only,
                          struct reply *reply);
