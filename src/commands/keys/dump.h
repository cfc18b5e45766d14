/* dump.h: a key's value as DUMP gives it. */
#pragma once
#include "memory/buffer.h"
#include "store/entries/entry.h"

struct buffer dump_payload(const struct entry *entry); /* The caller frees it. */
