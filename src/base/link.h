/* link.h: an intrusive, circular, doubly linked list. A list's head is itself a link. A zeroed link
 * is in no list. */
#pragma once
#include <stdbool.h>

#include "base/macros.h"

struct link {
    struct link *previous, *next;
};

#define LINK_LIST(name)                                                                            \
    { &(name), &(name) }

/* Visits each owner in order. The body may remove the current one, and no other. */
#define LINK_EACH(type, owner, list, member)                                                       \
    for (struct link *at_ = (list)->next, *next_ = at_->next; at_ != (list);                       \
         at_ = next_, next_ = at_->next)                                                           \
        for (type *owner = CONTAINER_OF(at_, type, member); owner; owner = NULL)

static inline void link_init_list(struct link *list) { list->previous = list->next = list; }
static inline bool link_list_is_empty(const struct link *list) { return list->next == list; }
static inline bool link_is_listed(const struct link *link) { return link->next != NULL; }

static inline size_t link_count(const struct link *list) {
    size_t count = 0;
    for (const struct link *at = list->next; at != list; at = at->next) count++;
    return count;
}

static inline void link_append(struct link *list, struct link *link) {
    *link = (struct link){list->previous, list};
    list->previous->next = link;
    list->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void link_remove(struct link *link) {
    if (!link_is_listed(link)) return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (struct link){0};
}

/* Removes and returns the first link, or NULL. */
static inline struct link *link_pop(struct link *list) {
    if (link_list_is_empty(list)) return NULL;
    struct link *first = list->next;
    link_remove(first);
    return first;
}
