/* absent.h: commands and ACL categories that Redis or Valkey has or had, and this server lacks.
 * Their config and ACL files name these. Such a rule does nothing, but is not a mistake. */
#pragma once
#include "base/slice.h"

bool name_is_absent(struct slice name); /* "vadd", "json.get", "sentinel|reset" or "@search". */
