#include "formats/resp/splices.h"

void splices_add(struct splices *splices, size_t offset, struct blob *blob, struct slice part) {
    VECTOR_PUSH(&splices->list, (struct splice){offset, part, blob_share(blob)});
    splices->unsent_bytes += part.size;
}

void splices_cut(struct splices *splices, size_t offset) {
    for (; splices->list.count > splices->first; splices->list.count--) {
        const struct splice *last = &splices->list.items[splices->list.count - 1];
        if (last->offset <= offset) return;
        splices->unsent_bytes -= last->unsent.size;
        blob_unshare(last->share);
    }
}

void splices_free(struct splices *splices) {
    for (size_t i = splices->first; i < splices->list.count; i++)
        blob_unshare(splices->list.items[i].share);
    VECTOR_FREE(&splices->list);
    *splices = (struct splices){0};
}

size_t splices_orphaned_bytes(const struct splices *splices) {
    size_t bytes = 0;
    for (size_t i = splices->first; i < splices->list.count; i++) {
        const struct splice *splice = &splices->list.items[i];
        if (blob_is_orphan(splice->share)) bytes += splice->unsent.size;
    }
    return bytes;
}

void splices_insert(struct splices *splices, size_t offset, size_t size) {
    struct splice *items = splices->list.items;
    for (size_t i = splices->list.count; i > splices->first && items[i - 1].offset > offset; i--)
        items[i - 1].offset += size;
}

void splices_drop_front(struct splices *splices, size_t size) {
    struct splice *items = splices->list.items;
    splices->list.count -= splices->first;
    for (size_t i = 0; i < splices->list.count; i++) {
        items[i] = items[splices->first + i];
        items[i].offset -= size;
    }
    splices->first = 0;
}

size_t splices_gather(const struct splices *splices, struct slice bytes, size_t sent,
                      struct slice *pieces, size_t room) {
    size_t count = 0;
    for (size_t i = splices->first; i < splices->list.count; i++) {
        const struct splice *splice = &splices->list.items[i];
        if (count + 3 > room) return count;
        if (splice->offset > sent)
            pieces[count++] = slice_skip(slice_head(bytes, splice->offset), sent);
        pieces[count++] = splice->unsent;
        sent = splice->offset;
    }
    pieces[count++] = slice_skip(bytes, sent);
    return count;
}

size_t splices_advance(struct splices *splices, size_t sent, size_t size) {
    for (; splices->first < splices->list.count; splices->first++) {
        struct splice *splice = &splices->list.items[splices->first];
        if (sent + size <= splice->offset) break;
        size -= splice->offset - sent;
        sent = splice->offset;
        size_t part = MIN(size, splice->unsent.size);
        splice->unsent = slice_skip(splice->unsent, part);
        splices->unsent_bytes -= part;
        size -= part;
        if (splice->unsent.size) break;
        blob_unshare(splice->share);
    }
    return sent + size;
}
