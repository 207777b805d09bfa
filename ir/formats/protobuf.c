#include "ir/formats/protobuf.h"

/* A field this large may well be a tensor, which is better aligned than zeroed. */
enum { LARGE_FIELD = 1 << 12 };

static void *allocate(void *arena, size_t size) {
    return size < LARGE_FIELD ? arena_alloc(arena, size) : arena_try_alloc(arena, size);
}

static void keep(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

void *protobuf_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes message) {
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(type, &allocator, message.size, message.data);
}
