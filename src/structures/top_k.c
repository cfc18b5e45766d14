#include "structures/top_k.h"

static size_t vacate_place(struct top_k *top) {
    if (top->count < TOP_K_PLACES) return top->count++;
    size_t lightest = 0;
    for (size_t i = 1; i < TOP_K_PLACES; i++)
        if (top->weights[i] < top->weights[lightest]) lightest = i;
    top->inherited[lightest] = top->weights[lightest];
    top->names[lightest].size = 0;
    return lightest;
}

void top_k_add(struct top_k *top, struct slice name, uint64_t hash, int64_t weight) {
    size_t place = 0;
    while (place < top->count && top->hashes[place] != hash) place++;
    if (place == top->count) {
        place = vacate_place(top);
        top->hashes[place] = hash;
        buffer_append(&top->names[place], slice_head(name, TOP_K_NAME_LIMIT));
    }
    top->weights[place] += weight;
}

void top_k_clear(struct top_k *top) {
    for (size_t i = 0; i < top->count; i++) buffer_free(&top->names[i]);
    *top = (struct top_k){0};
}
