/* all_types.h: for a test that puts values in the store or in RDB, which must know their types. */
#pragma once
#include "catalog/catalog.h"

static __attribute__((constructor)) void add_all_types(void) { catalog_add_types(); }
