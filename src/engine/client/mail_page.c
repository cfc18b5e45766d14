#include "engine/client/mail_page.h"

#include <stdatomic.h>

#include "base/macros.h"
#include "memory/memory.h"

struct mail_page {
    atomic_size_t references;
    size_t size;
    char bytes[];
};

enum { ROOM = MAIL_PAGE_BYTES - sizeof(struct mail_page) };

struct mail_span mail_page_add(struct mail_page **page, struct slice bytes) {
    ASSERT(bytes.size <= ROOM);
    if (!*page || ROOM - (*page)->size < bytes.size) {
        mail_page_release(*page);
        *page = memory_alloc(MAIL_PAGE_BYTES);
        atomic_init(&(*page)->references, 1);
        (*page)->size = 0;
    }
    char *copy = memcpy((*page)->bytes + (*page)->size, bytes.data, bytes.size);
    (*page)->size += bytes.size;
    return (struct mail_span){*page, {copy, bytes.size}};
}

void mail_page_retain(struct mail_page *page) { page->references++; }

void mail_page_release(struct mail_page *page) {
    if (page && --page->references == 0) memory_free(page);
}
