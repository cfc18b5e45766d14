#include "persistence/snapshot/snapshot_stream.h"

#include <endian.h>

static void send_summed(struct snapshot_stream *stream, struct buffer *bytes) {
    stream->crc = crc64_update(stream->crc, buffer_slice(bytes));
    if (!*stream->cancelled) stream->send(buffer_slice(bytes));
    bytes->size = 0;
}

static void drain(struct rdb_out *out) {
    struct snapshot_stream *stream = CONTAINER_OF(out, struct snapshot_stream, out);
    if (out->version > stream->promised_version) {
        stream->failure = STREAM_NEEDS_LATER_VERSION;
        *stream->cancelled = true;
    }
    send_summed(stream, &out->bytes);
}

void snapshot_stream_begin(struct snapshot_stream *stream) {
    struct buffer header = {0};
    stream->out.drain = drain;
    stream->promised_version = MAX(stream->promised_version, stream->out.version);
    rdb_write_header(&header, stream->promised_version);
    send_summed(stream, &header);
    buffer_free(&header);
}

int snapshot_stream_finish(struct snapshot_stream *stream, int walk_failure) {
    if (walk_failure) *stream->cancelled = true;
    buffer_append_byte(&stream->out.bytes, (char)RDB_END);
    drain(&stream->out);
    buffer_free(&stream->out.bytes);
    if (*stream->cancelled) return walk_failure ?: stream->failure ?: ECANCELED;
    uint64_t crc = htole64(stream->crc);
    stream->send((struct slice){(char *)&crc, sizeof crc});
    return 0;
}
