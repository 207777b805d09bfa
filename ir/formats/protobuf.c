#include "ir/formats/protobuf.h"

#include "ir/formats/limits.h"

/* ---- Counting ---- */

static uint64_t take_varint(Bytes *rest) {
    uint64_t value = 0;
    for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
        unsigned char byte = *rest->data++;
        rest->size--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

/* The bytes after a field's key, but for a varint, which this takes itself. */
static uint64_t take_length(Bytes *rest, ProtobufCWireType wire) {
    if (wire == PROTOBUF_C_WIRE_TYPE_32BIT) return 4;
    if (wire == PROTOBUF_C_WIRE_TYPE_64BIT) return 8;
    uint64_t number = take_varint(rest);
    return wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? number : 0;
}

/* Damage ends the count; the unpacker will report it. */
// NOLINTNEXTLINE(misc-no-recursion): no message of pgc's schemas can hold itself
static size_t count_fields(const ProtobufCMessageDescriptor *type, Bytes rest) {
    size_t count = 0;
    for (; rest.size; count++) {
        uint64_t key = take_varint(&rest),
                 length = take_length(&rest, (ProtobufCWireType)(key & 7));
        if (length > rest.size) break;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(key >> 3));
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            count += count_fields(field->descriptor, (Bytes){rest.data, length});
        rest = (Bytes){rest.data + length, rest.size - length};
    }
    return count;
}

bool protobuf_check_size(const ProtobufCMessageDescriptor *type, Bytes message, Diag *diag) {
    return check_limit(count_fields(type, message), MAX_PARTS, "protobuf fields", diag);
}

/* ---- Unpacking ---- */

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
