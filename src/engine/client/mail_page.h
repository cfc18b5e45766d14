/* mail_page.h: messages that are written once, and shared by the inboxes of all their receivers.
 * Contract: a page only grows, so a span of it never changes.
 * Threads:  one writer at a time. Any thread may hold a span. */
#pragma once
#include "base/slice.h"

enum { MAIL_PAGE_BYTES = 32 * 1024 };

struct mail_span {
    struct mail_page *page; /* NULL for an empty span. */
    struct slice bytes;
};

/* Copies bytes to `*page`, first replacing that if it is NULL or too full. The span is valid until
 * the next call, unless its page is retained. */
struct mail_span mail_page_add(struct mail_page **page, struct slice bytes);

void mail_page_retain(struct mail_page *page);
void mail_page_release(struct mail_page *page); /* It takes NULL. */
