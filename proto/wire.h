/* protobuf-c, made safe to call, and the little of the wire format that it does not offer: finding
 * the fields of a message, so that a large one can be read or written a piece at a time. */
#ifndef PROTO_WIRE_H
#define PROTO_WIRE_H

#include "hlo/base/text.h"
#include "proto/hlo.pb-c.h"

#include <stdbool.h>

typedef struct wire_field {
  uint32_t number;
  bool is_delimited;
  byte_string payload; /* Of a delimited field. */
  byte_string whole;   /* With its tag. */
} wire_field;

/* Takes the first field off `rest`. False, with `rest` unchanged, at the end or at damage. */
bool wire_take(byte_string *rest, wire_field *field);

/* The same, but raises at damage. */
bool wire_next(byte_string *rest, wire_field *field);

/* Appends a delimited field, with what is appended between the two calls as its payload. */
size_t wire_open(text *out, uint32_t number);
void wire_close(text *out, size_t opened);

/* Holds one unpacked message at a time. */
typedef struct unpacker unpacker;

/* Held by scratch(). */
unpacker *unpacker_new(void);

/* The message, valid until the next call. */
const void *wire_unpack(unpacker *holder, const ProtobufCMessageDescriptor *type,
                        byte_string source);

/* Of the last message unpacked: the fields that our schema lacks, at any depth, each within the
 * otherwise empty messages that lead to it. Empty if there are none. */
byte_string wire_unknown_fields(arena *memory, const unpacker *holder);

/* Puts those back into a message of the same type. */
void wire_restore_unknown(arena *memory, void *message, byte_string unknown);

/* If the `size` bytes of an unpacked field are large enough to have a block of their own, keeps it
 * until wire_release_block(data), and returns true. */
bool wire_adopt_block(const void *data, size_t size);
void wire_release_block(void *data);

/* A message with every field at its default. */
void *message_new(arena *memory, const ProtobufCMessageDescriptor *type);

byte_string wire_pack(arena *memory, const void *message);
void wire_append(text *out, arena *temporary, const void *message);

/* Raises if no protobuf library could read a message of this size. */
void wire_check_size(size_t size);

#endif
