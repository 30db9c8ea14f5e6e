#include "proto/wire.h"

#include "hlo/base/limits.h"
#include "hlo/base/memory.h"
#include "hlo/base/trap.h"

#include <string.h>

enum { MAX_VARINT_BYTES = 10, MAX_LENGTH_BYTES = 5, MAX_FIELD_NUMBER = (1 << 29) - 1 };

static bool take_varint(byte_string *rest, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < MAX_VARINT_BYTES && i < rest->size; i++) {
    uint8_t byte = (uint8_t)rest->at[i];
    *value |= (uint64_t)(byte & 127) << (7 * i);
    if (byte < 128) {
      *rest = (byte_string){rest->at + i + 1, rest->size - i - 1};
      return true;
    }
  }
  return false;
}

bool wire_take(byte_string *rest, wire_field *field) {
  byte_string after = *rest;
  uint64_t tag, size = 0, ignored;
  if (!take_varint(&after, &tag) || tag >> 3 == 0 || tag >> 3 > MAX_FIELD_NUMBER) return false;
  switch (tag & 7) {
  case PROTOBUF_C_WIRE_TYPE_VARINT:
    if (!take_varint(&after, &ignored)) return false;
    break;
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    if (!take_varint(&after, &size)) return false;
    break;
  case PROTOBUF_C_WIRE_TYPE_64BIT: size = 8; break;
  case PROTOBUF_C_WIRE_TYPE_32BIT: size = 4; break;
  default: return false;
  }
  if (size > after.size) return false;
  size_t taken = rest->size - after.size + size;
  *field = (wire_field){.number = (uint32_t)(tag >> 3),
                        .is_delimited = (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
                        .payload = {after.at, size},
                        .whole = {rest->at, taken}};
  *rest = (byte_string){rest->at + taken, rest->size - taken};
  return true;
}

bool wire_next(byte_string *rest, wire_field *field) {
  if (wire_take(rest, field)) return true;
  if (rest->size) fail(HLO_INVALID, "the proto is cut short or damaged");
  return false;
}

static size_t put_varint(char *out, uint64_t value) {
  size_t size = 0;
  for (; value > 127; value >>= 7) out[size++] = (char)((value & 127) | 128);
  out[size++] = (char)value;
  return size;
}

void wire_check_size(size_t size) {
  if (size > INT32_MAX)
    fail(HLO_LIMIT, "a proto cannot exceed 2 GiB; keep large arrays in a safetensors or npy file");
}

size_t wire_open(text *out, uint32_t number) {
  char head[MAX_VARINT_BYTES + MAX_LENGTH_BYTES] = {0};
  size_t tag_size = put_varint(head, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  text_append(out, head, tag_size + MAX_LENGTH_BYTES);
  return out->size;
}

void wire_close(text *out, size_t opened) {
  size_t size = out->size - opened, start = opened - MAX_LENGTH_BYTES;
  wire_check_size(size);
  start += put_varint(out->at + start, size);
  memmove(out->at + start, out->at + opened, size);
  out->size = start + size;
}

/* Small allocations share blocks. A large one has its own, so that a literal can take it over. */
enum { BLOCK_HEADER = 64, LARGE_BYTES = 4096, SHARED_BYTES = 4 * LARGE_BYTES };

typedef struct unpacked_block {
  struct unpacked_block *next;
  bool is_adopted;
} unpacked_block;

struct unpacker {
  unpacked_block *blocks;
  char *next, *end;
  bool is_exhausted;
  const ProtobufCMessageDescriptor *type; /* Of the last message. */
  byte_string with_unknown;               /* That message, if it has a field that we lack. */
  _Alignas(16) char first[SHARED_BYTES];
};

static char *add_block(unpacker *holder, size_t size) {
  unpacked_block *block = memory_try_allocate(BLOCK_HEADER + size);
  if (!block) {
    holder->is_exhausted = true;
    return NULL;
  }
  *block = (unpacked_block){.next = holder->blocks};
  holder->blocks = block;
  return (char *)block + BLOCK_HEADER;
}

static void *allocate_for_protobuf(void *context, size_t size) {
  unpacker *holder = context;
  if (size >= LARGE_BYTES) return add_block(holder, size);
  size = (size + 15) / 16 * 16;
  if (size > (size_t)(holder->end - holder->next)) {
    char *fresh = add_block(holder, SHARED_BYTES);
    if (!fresh) return NULL;
    holder->next = fresh;
    holder->end = fresh + SHARED_BYTES;
  }
  holder->next += size;
  return holder->next - size;
}

static void free_nothing(void *context, void *pointer) { (void)context, (void)pointer; }

static void empty_unpacker(void *context) {
  unpacker *holder = context;
  for (unpacked_block *block = holder->blocks, *next; block; block = next) {
    next = block->next;
    if (block->is_adopted)
      block->is_adopted = false;
    else
      memory_free(block);
  }
  holder->blocks = NULL;
  holder->next = holder->first;
  holder->end = holder->first + SHARED_BYTES;
}

static unpacked_block *block_of(const void *data) {
  return (unpacked_block *)((char *)data - BLOCK_HEADER);
}

bool wire_adopt_block(const void *data, size_t size) {
  if (size >= LARGE_BYTES) block_of(data)->is_adopted = true;
  return size >= LARGE_BYTES;
}

/* The flag marks a block with two owners, and whichever lets go first clears it. */
void wire_release_block(void *data) {
  if (block_of(data)->is_adopted)
    block_of(data)->is_adopted = false;
  else
    memory_free(block_of(data));
}

unpacker *unpacker_new(void) {
  unpacker *holder = arena_allocate_uninitialized(scratch(), 1, sizeof *holder);
  holder->blocks = NULL;
  holder->is_exhausted = false;
  arena_defer(scratch(), empty_unpacker, holder);
  return holder;
}

/* Beside tuples, a few levels lead from an instruction to a layout's tiles. */
enum { MAX_MESSAGE_DEPTH = MAX_TUPLE_DEPTH + 8, MAX_FIELDS = 128 };

/* protobuf-c recurses without a limit, and merges a message that is given again and again in
 * quadratic time. No serializer repeats one. It also cuts a string at a NUL. Returns whether
 * there is an unknown field. */
static bool check_structure(const ProtobufCMessageDescriptor *type, byte_string source, int depth) {
  if (depth > MAX_MESSAGE_DEPTH)
    fail(HLO_LIMIT, "tuples are nested deeper than the limit of %d", MAX_TUPLE_DEPTH);
  bool seen[MAX_FIELDS] = {0}, has_unknown = false;
  for (wire_field field; wire_next(&source, &field);) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(type, field.number);
    has_unknown |= !known;
    if (!known || !field.is_delimited) continue;
    if (known->type == PROTOBUF_C_TYPE_STRING && memchr(field.payload.at, 0, field.payload.size))
      fail(HLO_UNSUPPORTED, "the `%s` of a %s holds a NUL", known->name, type->short_name);
    if (known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
    if (known->label != PROTOBUF_C_LABEL_REPEATED && seen[known - type->fields])
      fail(HLO_INVALID, "the proto is damaged: a %s has two of `%s`", type->short_name,
           known->name);
    seen[known - type->fields] = true;
    has_unknown |= check_structure(known->descriptor, field.payload, depth + 1);
  }
  return has_unknown;
}

const void *wire_unpack(unpacker *holder, const ProtobufCMessageDescriptor *type,
                        byte_string source) {
  wire_check_size(source.size);
  holder->type = type;
  holder->with_unknown = check_structure(type, source, 0) ? source : (byte_string){0};
  empty_unpacker(holder);
  ProtobufCAllocator allocator = {allocate_for_protobuf, free_nothing, holder};
  const void *message =
      protobuf_c_message_unpack(type, &allocator, source.size, (const uint8_t *)source.at);
  if (holder->is_exhausted) memory_raise_refusal();
  if (!message) fail(HLO_INVALID, "the proto is damaged: a malformed %s", type->short_name);
  return message;
}

/* An element of a repeated field stays even if empty, so that the others keep their positions. */
static bool collect_unknown(text *out, const ProtobufCMessageDescriptor *type, byte_string source) {
  bool has_unknown = false;
  for (wire_field field; wire_next(&source, &field);) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(type, field.number);
    if (!known) {
      text_append(out, field.whole.at, field.whole.size);
      has_unknown = true;
    } else if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
      size_t before = out->size, opened = wire_open(out, field.number);
      bool is_needed = collect_unknown(out, known->descriptor, field.payload);
      if (!is_needed) out->size = opened;
      wire_close(out, opened);
      if (!is_needed && known->label != PROTOBUF_C_LABEL_REPEATED) out->size = before;
      has_unknown |= is_needed;
    }
  }
  return has_unknown;
}

byte_string wire_unknown_fields(arena *memory, const unpacker *holder) {
  text out = {.memory = memory};
  collect_unknown(&out, holder->type, holder->with_unknown);
  return (byte_string){out.at, out.size};
}

/* The message in a field, made if it is absent; or NULL if there is no place for one. An empty
 * payload would hide the bytes that we write in another field. */
static void *inner_message(arena *memory, char *message, const ProtobufCFieldDescriptor *field,
                           size_t position) {
  void **slot = (void **)(message + field->offset);
  if (field->label == PROTOBUF_C_LABEL_REPEATED)
    return position < *(size_t *)(message + field->quantifier_offset) ? ((void **)*slot)[position]
                                                                      : NULL;
  if (!*slot && field->descriptor != &dynhlo__payload__descriptor)
    *slot = message_new(memory, field->descriptor);
  return *slot;
}

void wire_restore_unknown(arena *memory, void *message, byte_string unknown) {
  if (!message || !unknown.size) return;
  ProtobufCMessage *base = message;
  VECTOR(ProtobufCMessageUnknownField) fields = {0};
  uint32_t positions[MAX_FIELDS] = {0};
  for (wire_field field; wire_next(&unknown, &field);) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(base->descriptor, field.number);
    if (known) {
      size_t position = positions[known - base->descriptor->fields]++;
      wire_restore_unknown(memory, inner_message(memory, message, known, position), field.payload);
      continue;
    }
    uint64_t tag;
    take_varint(&field.whole, &tag);
    PUSH(memory, fields,
         (ProtobufCMessageUnknownField){field.number, (ProtobufCWireType)(tag & 7),
                                        field.whole.size, (uint8_t *)field.whole.at});
  }
  base->unknown_fields = fields.at;
  base->n_unknown_fields = (unsigned)fields.count;
}

void *message_new(arena *memory, const ProtobufCMessageDescriptor *type) {
  void *message = arena_allocate_uninitialized(memory, 1, type->sizeof_message);
  protobuf_c_message_init(type, message);
  return message;
}

byte_string wire_pack(arena *memory, const void *message) {
  size_t size = protobuf_c_message_get_packed_size(message);
  wire_check_size(size);
  uint8_t *bytes = arena_allocate_uninitialized(memory, size + 1, 1);
  return (byte_string){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}

void wire_append(text *out, arena *temporary, const void *message) {
  byte_string packed = wire_pack(temporary, message);
  text_append(out, packed.at, packed.size);
}
