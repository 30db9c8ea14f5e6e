#include "proto/binding.h"

#include "proto/values.h"

#include <inttypes.h>
#include <string.h>

typedef const ProtobufCFieldDescriptor *field_info;

/* Every LIST_OF is laid out like this. */
typedef struct any_list {
  const char *at;
  size_t count;
} any_list;

const bound_record int_list_record = {
    BINDINGS(int_list, {.path = {.names = "values"}, .member = {.kind = BOUND_INT}})};

bool is_all_zero(const void *bytes, size_t size) {
  const char *at = bytes;
  return size == 0 || (at[0] == 0 && memcmp(at, at + 1, size - 1) == 0);
}

byte_string payload_read(value_store *store, const Dynhlo__Payload *message) {
  if (message->source_case != DYNHLO__PAYLOAD__SOURCE_ID) {
    size_t size = message->source_case ? message->value.len : 0;
    return (byte_string){arena_string(store->memory, size ? (char *)message->value.data : "", size),
                         size};
  }
  if ((uint64_t)message->id >= store->payloads.count)
    fail(HLO_INVALID, "the module has no payload %" PRId64, message->id);
  return store->payloads.at[message->id];
}

/* A byte per step, first step lowest: one more than the field's position in its message. Threads
 * that race to look it up all store the same number. */
static uint32_t route_of(field_path *path, const ProtobufCMessageDescriptor *type) {
  uint32_t route = atomic_load_explicit(&path->route, memory_order_relaxed);
  if (route) return route;
  int shift = 0;
  for (const char *rest = path->names; *rest; shift += 8) {
    char name[64] = "";
    size_t length = strcspn(rest, ".");
    memcpy(name, rest, length);
    field_info field = protobuf_c_message_descriptor_get_field_by_name(type, name);
    if (!field) fail(HLO_UNSUPPORTED, "the message %s has no field %s", type->name, name);
    route |= (uint32_t)(field - type->fields + 1) << shift;
    type = field->descriptor;
    rest += length + (rest[length] == '.');
  }
  atomic_store_explicit(&path->route, route, memory_order_relaxed);
  return route;
}

static const ProtobufCMessageDescriptor *type_of(const void *message) {
  return ((const ProtobufCMessage *)message)->descriptor;
}

static field_info first_step(const void *message, uint32_t route) {
  return &type_of(message)->fields[(route & 255) - 1];
}

static void *at_offset(const void *base, size_t offset) { return (char *)base + offset; }

static size_t our_size(bound_member member) {
  switch (member.kind) {
  case BOUND_INT: return sizeof(int64_t);
  case BOUND_BOOL: return sizeof(bool);
  case BOUND_FLOAT: return sizeof(double);
  case BOUND_BYTES: return sizeof(byte_string);
  case BOUND_STRUCT: return member.record->size;
  default: return sizeof(void *);
  }
}

/* Of the types that our repeated fields have. */
static size_t their_size(field_info field) {
  if (field->type == PROTOBUF_C_TYPE_INT64) return sizeof(int64_t);
  if (field->type == PROTOBUF_C_TYPE_BYTES) return sizeof(ProtobufCBinaryData);
  bool is_pointer = field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE;
  return is_pointer ? sizeof(void *) : sizeof(int32_t);
}

static void read_message(value_store *store, bound_member member, const void *message, void *ours) {
  if (member.kind == BOUND_SHAPE) {
    *(const hlo_shape **)ours = shape_from_message(store, message);
    return;
  }
  if (member.kind == BOUND_POINTER)
    ours = *(void **)ours = arena_allocate(store->memory, 1, member.record->size);
  record_read(store, member.record, message, ours);
}

static void read_value(value_store *store, bound_member member, field_info field,
                       const void *theirs, void *ours) {
  switch (member.kind) {
  case BOUND_INT: {
    int64_t value =
        field->type == PROTOBUF_C_TYPE_INT64 ? *(const int64_t *)theirs : *(const int32_t *)theirs;
    if (value) *(int64_t *)ours = value;
    break;
  }
  case BOUND_BOOL: *(bool *)ours = *(const protobuf_c_boolean *)theirs; break;
  case BOUND_FLOAT:
    *(double *)ours =
        field->type == PROTOBUF_C_TYPE_FLOAT ? *(const float *)theirs : *(const double *)theirs;
    break;
  case BOUND_STRING: {
    const char *string = *(char *const *)theirs;
    if (*string) *(const char **)ours = arena_string(store->memory, string, strlen(string));
    break;
  }
  case BOUND_BYTES: {
    const ProtobufCBinaryData *bytes = theirs;
    if (bytes->len)
      *(byte_string *)ours = (byte_string){
          arena_string(store->memory, (const char *)bytes->data, bytes->len), bytes->len};
    break;
  }
  default:
    if (*(void *const *)theirs) read_message(store, member, *(void *const *)theirs, ours);
  }
}

void member_read(value_store *store, field_path *path, bound_member member, const void *message,
                 void *ours) {
  uint32_t route = route_of(path, type_of(message));
  for (; route > 255; route >>= 8) {
    message = *(void **)at_offset(message, first_step(message, route)->offset);
    if (!message) return;
  }
  field_info field = first_step(message, route);
  void *theirs = at_offset(message, field->offset);
  ours = at_offset(ours, member.offset);
  if (field->label != PROTOBUF_C_LABEL_REPEATED) {
    read_value(store, member, field, theirs, ours);
    return;
  }
  size_t count = *(size_t *)at_offset(message, field->quantifier_offset), size = our_size(member);
  if (!count) return;
  char *elements = arena_allocate(store->memory, count, size);
  for (size_t i = 0; i < count; i++)
    read_value(store, member, field, *(char **)theirs + i * their_size(field), elements + i * size);
  memcpy(ours, &(any_list){elements, count}, sizeof(any_list));
}

void record_read(value_store *store, const bound_record *record, const void *message, void *ours) {
  for (binding *row = record->bindings; row->path.names; row++)
    member_read(store, &row->path, row->member, message, ours);
  if (record->after_read) record->after_read(store, message, ours);
}

static void *write_message(arena *memory, bound_member member, field_info field, const void *ours) {
  if (member.kind != BOUND_STRUCT) ours = *(void *const *)ours;
  if (!ours) return NULL;
  if (member.kind == BOUND_SHAPE) return shape_to_message(memory, ours);
  void *message = message_new(memory, field->descriptor);
  record_write(memory, member.record, ours, message);
  return message;
}

static void write_value(arena *memory, bound_member member, field_info field, const void *ours,
                        void *theirs) {
  switch (member.kind) {
  case BOUND_INT: {
    int64_t value = *(const int64_t *)ours;
    if (field->type == PROTOBUF_C_TYPE_INT64)
      *(int64_t *)theirs = value;
    else if (value == (int32_t)value)
      *(int32_t *)theirs = (int32_t)value;
    else
      fail(HLO_LIMIT, "a proto has only 32 bits for `%s`", field->name);
    break;
  }
  case BOUND_BOOL: *(protobuf_c_boolean *)theirs = *(const bool *)ours; break;
  case BOUND_FLOAT:
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
      *(float *)theirs = (float)*(const double *)ours;
    else
      *(double *)theirs = *(const double *)ours;
    break;
  case BOUND_STRING:
    *(const char **)theirs = *(const char *const *)ours ? *(const char *const *)ours : "";
    break;
  case BOUND_BYTES: {
    const byte_string *bytes = ours;
    *(ProtobufCBinaryData *)theirs = (ProtobufCBinaryData){bytes->size, (uint8_t *)bytes->at};
    break;
  }
  default: *(void **)theirs = write_message(memory, member, field, ours);
  }
}

void member_write(arena *memory, field_path *path, bound_member member, const void *ours,
                  void *message) {
  uint32_t route = route_of(path, type_of(message));
  for (; route > 255; route >>= 8) {
    field_info step = first_step(message, route);
    void **inner = at_offset(message, step->offset);
    if (!*inner) *inner = message_new(memory, step->descriptor);
    message = *inner;
  }
  field_info field = first_step(message, route);
  void *theirs = at_offset(message, field->offset);
  ours = at_offset(ours, member.offset);
  if (field->label != PROTOBUF_C_LABEL_REPEATED) {
    write_value(memory, member, field, ours, theirs);
    return;
  }
  any_list list;
  memcpy(&list, ours, sizeof list);
  size_t size = their_size(field);
  char *elements = arena_allocate(memory, list.count, size);
  for (size_t i = 0; i < list.count; i++)
    write_value(memory, member, field, list.at + i * our_size(member), elements + i * size);
  *(void **)theirs = elements;
  *(size_t *)at_offset(message, field->quantifier_offset) = list.count;
}

static bool is_blank(binding *row, const ProtobufCMessageDescriptor *type, const void *ours) {
  field_info field = NULL;
  for (uint32_t route = route_of(&row->path, type); route; route >>= 8) {
    field = &type->fields[(route & 255) - 1];
    type = field->descriptor;
  }
  bool is_list = field && field->label == PROTOBUF_C_LABEL_REPEATED;
  ours = at_offset(ours, row->member.offset);
  if (is_list) return is_all_zero(at_offset(ours, offsetof(any_list, count)), sizeof(size_t));
  return is_all_zero(ours, our_size(row->member));
}

void record_write(arena *memory, const bound_record *record, const void *ours, void *message) {
  for (binding *row = record->bindings; row->path.names; row++)
    if (!is_blank(row, type_of(message), ours))
      member_write(memory, &row->path, row->member, ours, message);
  if (record->after_write) record->after_write(memory, ours, message);
}
