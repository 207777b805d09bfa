/* Unpacking protobuf messages into an arena. */
#ifndef PGC_IR_FORMATS_PROTOBUF_H
#define PGC_IR_FORMATS_PROTOBUF_H

#include <protobuf-c/protobuf-c.h>

#include "ir/support/file.h"

/* A field takes far more room unpacked than in a file, so this comes first. */
MUST_USE bool protobuf_check_size(const ProtobufCMessageDescriptor *type, Bytes message,
                                  Diag *diag);

/* NULL if the bytes are no message of that type. */
void *protobuf_unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes message);

#endif
