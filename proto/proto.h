/* XLA's binary formats. Everything here raises on failure; what it returns is held by scratch(),
 * and does not point into the input. */
#ifndef PROTO_PROTO_H
#define PROTO_PROTO_H

#include "hlo/ir.h"

/* Whether the bytes are meant to be a proto, even a damaged one, and not text. */
bool looks_like_proto(byte_string source);

/* The serialized parts of a proto, pointing into it. `at` is NULL in a part that it lacks. */
typedef struct proto_parts {
  byte_string module;  /* Of an HloModuleProto, an HloProto or an HloSnapshot. */
  byte_string literal; /* The whole of a LiteralProto. */
  bool is_snapshot;
  VECTOR(byte_string) arguments;
  byte_string result;
} proto_parts;

/* Tells the four messages apart by content, without parsing or copying their parts. */
proto_parts proto_split(byte_string source);

hlo_module *proto_read_module(byte_string source);
hlo_literal *proto_read_literal(byte_string source);

/* A snapshot's arguments, as a tuple. */
hlo_literal *proto_read_arguments(const proto_parts *parts);

byte_string proto_write_module(const hlo_module *module);
byte_string proto_write_literal(const hlo_literal *literal);

/* `arguments` is a tuple. Any part may be NULL. */
byte_string proto_write_snapshot(const hlo_module *module, const hlo_literal *arguments,
                                 const hlo_literal *result);

#endif
