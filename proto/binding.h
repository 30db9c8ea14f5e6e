/* Bindings pair a member of one of our structs with a field of a message. One table then serves
 * both directions, which therefore cannot disagree. */
#ifndef PROTO_BINDING_H
#define PROTO_BINDING_H

#include "hlo/annotations.h"
#include "hlo/base/map.h"
#include "proto/wire.h"

/* Where values read from messages go. */
typedef struct value_store {
  arena *memory;
  map shapes;                    /* Equal arrays share one shape. */
  LIST_OF(byte_string) payloads; /* The module's, in `memory`. */
} value_store;

/* What our side holds. If the field is repeated, it holds a LIST_OF these. */
typedef enum bound_kind {
  BOUND_INT,     /* int64_t, for any integer or bool field */
  BOUND_BOOL,    /* bool */
  BOUND_FLOAT,   /* double, for a float or a double */
  BOUND_STRING,  /* const char * */
  BOUND_BYTES,   /* byte_string */
  BOUND_SHAPE,   /* const hlo_shape * */
  BOUND_STRUCT,  /* a struct that `record` describes */
  BOUND_POINTER, /* a pointer to one */
} bound_kind;

/* Field names joined by dots, and their positions once they have been looked up. */
typedef struct field_path {
  const char *names;
  _Atomic uint32_t route;
} field_path;

typedef struct bound_member {
  size_t offset;
  bound_kind kind;
  const struct bound_record *record;
} bound_member;

typedef struct binding {
  field_path path;
  bound_member member;
} binding;

typedef struct bound_record {
  size_t size;
  binding *bindings; /* Ends at one with no path. */
  /* For what the bindings cannot say. Either may be NULL. */
  void (*after_read)(value_store *store, const void *message, void *ours);
  void (*after_write)(arena *memory, const void *ours, void *message);
} bound_record;

#define KIND_OF(member)                                                                            \
  _Generic(member,                                                                                 \
      int64_t: BOUND_INT,                                                                          \
      int_list: BOUND_INT,                                                                         \
      bool: BOUND_BOOL,                                                                            \
      double: BOUND_FLOAT,                                                                         \
      const char *: BOUND_STRING,                                                                  \
      byte_string: BOUND_BYTES,                                                                    \
      const hlo_shape *: BOUND_SHAPE)

#define BIND_AS(type, name, field, kind, record)                                                   \
  {                                                                                                \
    .path = {.names = field}, .member = { offsetof(type, name), kind, record }                     \
  }
#define BIND(type, name, field) BIND_AS(type, name, field, KIND_OF(((type *)0)->name), NULL)
#define BIND_STRUCT(type, name, field, record) BIND_AS(type, name, field, BOUND_STRUCT, &(record))
#define BIND_POINTER(type, name, field, record) BIND_AS(type, name, field, BOUND_POINTER, &(record))
#define BINDINGS(type, ...)                                                                        \
  .size = sizeof(type), .bindings = (binding[]) {                                                  \
    __VA_ARGS__, {                                                                                 \
      .path = {.names = NULL }                                                                     \
    }                                                                                              \
  }

/* An int_list as an IntList. */
extern const bound_record int_list_record;

/* Reading leaves a member as it is where the field is absent, which in proto3 includes 0 and "".
 * Writing may point the message at our data, and leaves out a member that is blank. */
void record_read(value_store *store, const bound_record *record, const void *message, void *ours);
void record_write(arena *memory, const bound_record *record, const void *ours, void *message);

/* The same for one member. Writing makes the messages along the path even if it is blank. */
void member_read(value_store *store, field_path *path, bound_member member, const void *message,
                 void *ours);
void member_write(arena *memory, field_path *path, bound_member member, const void *ours,
                  void *message);

/* The bytes that a payload holds or stands for. */
byte_string payload_read(value_store *store, const Dynhlo__Payload *message);

bool is_all_zero(const void *bytes, size_t size);

#endif
