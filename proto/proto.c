/* The four top-level messages: telling them apart, and those that only hold others. */
#include "proto/proto.h"

#include "proto/module.h"
#include "proto/values.h"

#include <string.h>

enum { SNAPSHOT_HLO = 1, SNAPSHOT_ARGUMENTS = 2, SNAPSHOT_RESULT = 3, HLO_MODULE = 1 };
enum { MODULE_ENTRY_NAME = 2, LITERAL_SHAPE = 1, SHAPE_TYPE = 2 };
enum { INSTRUCTION_OPCODE = 2, INSTRUCTION_SHAPE = 3 };

/* The first field with this number, if it comes before any damage. */
static bool find_field(byte_string source, uint32_t number, wire_field *field) {
  while (wire_take(&source, field))
    if (field->number == number) return true;
  return false;
}

static byte_string payload_of(byte_string source, uint32_t number) {
  wire_field field;
  return find_field(source, number, &field) && field.is_delimited ? field.payload
                                                                  : (byte_string){0};
}

static bool is_shape(byte_string source) {
  wire_field type;
  return find_field(source, SHAPE_TYPE, &type) && !type.is_delimited;
}

static bool is_literal(byte_string source) { return is_shape(payload_of(source, LITERAL_SHAPE)); }

static bool is_module(byte_string source) {
  byte_string computation = payload_of(source, MODULE_COMPUTATIONS);
  byte_string instruction = payload_of(computation, COMPUTATION_INSTRUCTIONS);
  return payload_of(instruction, INSTRUCTION_OPCODE).size &&
         is_shape(payload_of(instruction, INSTRUCTION_SHAPE));
}

static bool is_whole(byte_string source) {
  for (wire_field field; wire_take(&source, &field);) continue;
  return source.size == 0;
}

/* Our messages start with one of three tags, and soon have a control character. Text could have one
 * in a string, but would hardly start with a tag as well. */
bool looks_like_proto(byte_string source) {
  enum { SAMPLE_BYTES = 1024 };
  bool starts_with_tag = source.size && memchr("\x0a\x12\x1a", source.at[0], 3);
  for (size_t i = 0; starts_with_tag && i < source.size && i < SAMPLE_BYTES; i++) {
    uint8_t byte = (uint8_t)source.at[i];
    if (byte < '\t' || (byte > '\r' && byte < ' ')) return true;
  }
  return is_module(source) && is_whole(source);
}

static proto_parts split_snapshot(byte_string source) {
  proto_parts parts = {.is_snapshot = true};
  bool is_known = true;
  for (wire_field field; wire_next(&source, &field);) {
    if (field.number > SNAPSHOT_RESULT) continue;
    if (field.number == SNAPSHOT_HLO) {
      if (field.payload.size) parts.module = payload_of(field.payload, HLO_MODULE);
      is_known &= field.is_delimited && (!field.payload.size || is_module(parts.module));
      continue;
    }
    is_known &= field.is_delimited && is_literal(field.payload);
    if (field.number == SNAPSHOT_RESULT)
      parts.result = field.payload;
    else
      PUSH(scratch(), parts.arguments, field.payload);
  }
  if (!is_known)
    fail(HLO_INVALID, "the proto is not an HloModuleProto, HloProto, HloSnapshot or LiteralProto");
  return parts;
}

proto_parts proto_split(byte_string source) {
  if (!is_whole(source)) fail(HLO_INVALID, "the proto is cut short or damaged");
  /* A u8 array's shape and elements are where a module's name and computations are, and either
   * could pass for the other. Only the module names an entry as well. */
  if (is_module(source) && (payload_of(source, MODULE_ENTRY_NAME).at || !is_literal(source)))
    return (proto_parts){.module = source};
  if (is_literal(source)) return (proto_parts){.literal = source};
  byte_string first = payload_of(source, HLO_MODULE);
  if (is_module(first)) return (proto_parts){.module = first};
  return split_snapshot(source);
}

static hlo_literal *read_literal(unpacker *holder, byte_string source) {
  value_store store = {.memory = scratch(), .shapes = {.memory = scratch()}};
  return literal_from_message(&store, wire_unpack(holder, &dynhlo__literal__descriptor, source));
}

hlo_literal *proto_read_literal(byte_string source) { return read_literal(unpacker_new(), source); }

hlo_literal *proto_read_arguments(const proto_parts *parts) {
  unpacker *holder = unpacker_new();
  hlo_literal **arguments = NEW_ARRAY(scratch(), hlo_literal *, parts->arguments.count);
  for (size_t i = 0; i < parts->arguments.count; i++)
    arguments[i] = read_literal(holder, parts->arguments.at[i]);
  return literal_tuple(arguments, parts->arguments.count);
}

static byte_string finished(const text *out) {
  wire_check_size(out->size);
  return (byte_string){text_string(out), out->size};
}

byte_string proto_write_module(const hlo_module *module) {
  text out = {.memory = scratch()};
  module_append_proto(&out, module);
  return finished(&out);
}

static Dynhlo__Literal *message_of(const hlo_literal *literal) {
  return literal_to_message(scratch(), literal, &literal->shape);
}

byte_string proto_write_literal(const hlo_literal *literal) {
  return wire_pack(scratch(), message_of(literal));
}

byte_string proto_write_snapshot(const hlo_module *module, const hlo_literal *arguments,
                                 const hlo_literal *result) {
  text out = {.memory = scratch()};
  if (module) {
    size_t outer = wire_open(&out, SNAPSHOT_HLO), inner = wire_open(&out, HLO_MODULE);
    module_append_proto(&out, module);
    wire_close(&out, inner);
    wire_close(&out, outer);
  }
  Dynhlo__Snapshot message = DYNHLO__SNAPSHOT__INIT;
  if (arguments) {
    const Dynhlo__Literal *tuple = message_of(arguments);
    message.n_arguments = tuple->n_tuple_literals;
    message.arguments = tuple->tuple_literals;
  }
  if (result) message.result = message_of(result);
  wire_append(&out, scratch(), &message);
  return finished(&out);
}
