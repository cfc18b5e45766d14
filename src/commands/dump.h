/* dump.h: a key's value as DUMP gives it. */
#pragma once
#include "base/buffer.h"
#include "store/entry.h"

struct buffer dump_payload(const struct entry *entry); /* The caller frees it. */
