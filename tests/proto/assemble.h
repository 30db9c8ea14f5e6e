/* Protos put together by hand from XLA's field numbers, so as to owe nothing to our schema. */
#ifndef TESTS_PROTO_ASSEMBLE_H
#define TESTS_PROTO_ASSEMBLE_H

#include "tests/support/files.h"

byte_string number_field(int number, int64_t value);
byte_string bytes_field(int number, byte_string payload);
byte_string joined(const byte_string *pieces, size_t count);

#define JOIN(...)                                                                                  \
  joined((byte_string[]){__VA_ARGS__}, sizeof((byte_string[]){__VA_ARGS__}) / sizeof(byte_string))
#define FIELD(number, ...) bytes_field(number, JOIN(__VA_ARGS__))
#define STRING(number, literal) bytes_field(number, BYTES(literal))

/* A ShapeProto, with each dimension one byte of `dims`. */
#define SHAPE(type, dims) JOIN(number_field(2, type), STRING(3, dims))

#endif
