#include "engine/admission/key_rights.h"

#include "engine/admission/acl_check.h"

struct key_rights key_rights_of(const struct args *args) {
    if (acl_reads_any_key(args)) return (struct key_rights){0};
    struct key_rights rights = {user_retain(args->caller->auth.user)};
    struct request request = {args->words, args->count,
                              registry_find_full(slice_of(args->command))};
    struct plan plan = {0};
    plan_make(&plan, &request);
    for (size_t i = 0; i < rights.user->selectors.count; i++) {
        const struct selector *selector = rights.user->selectors.items[i];
        if (!selector_judge(selector, &request, args->caller->db_id, &plan).denial)
            VECTOR_PUSH(&rights.selectors, selector);
    }
    plan_free(&plan);
    return rights;
}

void key_rights_free(struct key_rights *rights) {
    user_release(rights->user);
    VECTOR_FREE(&rights->selectors);
}

bool key_rights_cover(const struct key_rights *rights, struct slice key) {
    for (size_t i = 0; i < rights->selectors.count; i++)
        if (selector_reads_key(rights->selectors.items[i], key)) return true;
    return !rights->user;
}
