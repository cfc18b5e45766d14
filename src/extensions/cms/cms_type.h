/* cms_type.h: count-min sketches as a type that keys can hold. */
#pragma once
#include "extensions/cms/cms.h"
#include "store/db.h"
#include "types/type.h"

extern struct type_descriptor cms_type;
extern const struct rdb_codec cms_codec;

DB_TYPED_CALLS(cms, cms_type.id)
