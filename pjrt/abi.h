/* The part of PJRT's C interface that the plugin uses. A struct with a capital in its name is
 * PJRT's of that name, perhaps without its last fields; tests/pjrt/test_abi.py holds it to the real
 * one. */
#ifndef PJRT_ABI_H
#define PJRT_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PJRT_API_MAJOR = 0, PJRT_API_MINOR = 114 };

typedef int32_t pjrt_code;
enum {
  PJRT_Error_Code_CANCELLED = 1,
  PJRT_Error_Code_INVALID_ARGUMENT = 3,
  PJRT_Error_Code_RESOURCE_EXHAUSTED = 8,
  PJRT_Error_Code_FAILED_PRECONDITION = 9,
  PJRT_Error_Code_UNIMPLEMENTED = 12,
  PJRT_Error_Code_INTERNAL = 13
};

/* The other types are in a table, in buffers.c. */
typedef int32_t pjrt_type;
enum { PJRT_Buffer_Type_F32 = 11 };

enum { PJRT_NamedValue_kString = 0, PJRT_NamedValue_kInt64 = 1, PJRT_NamedValue_kInt64List = 2 };
enum { PJRT_Buffer_MemoryLayout_Type_Tiled = 0, PJRT_Buffer_MemoryLayout_Type_Strides = 1 };
enum { PJRT_Extension_Type_Layouts = 4, PJRT_Extension_Type_Shardings = 19 };

/* Handles. A device is also its own description, and an executable is always loaded. */
typedef struct pjrt_buffer pjrt_buffer;
typedef struct pjrt_client pjrt_client;
typedef struct pjrt_device pjrt_device;
typedef struct pjrt_error pjrt_error;
typedef struct pjrt_event pjrt_event;
typedef struct pjrt_executable pjrt_executable;
typedef struct pjrt_layout pjrt_layout;
typedef struct pjrt_memory pjrt_memory;
typedef struct pjrt_stream pjrt_stream;

typedef struct pjrt_Extension_Base {
  size_t struct_size;
  int32_t type;
  const struct pjrt_Extension_Base *next;
} pjrt_Extension_Base;

#define PJRT_HEADER                                                                                \
  size_t struct_size;                                                                              \
  const pjrt_Extension_Base *extension_start;

typedef struct pjrt_NamedValue {
  PJRT_HEADER
  const char *name;
  size_t name_size;
  int32_t type;
  union {
    const char *string_value;
    int64_t int64_value;
    const int64_t *int64_array_value;
  };
  size_t value_size;
} pjrt_NamedValue;

typedef struct pjrt_Program {
  PJRT_HEADER
  char *code;
  size_t code_size;
  const char *format;
  size_t format_size;
} pjrt_Program;

typedef struct pjrt_Buffer_MemoryLayout_Tiled {
  PJRT_HEADER
  const int64_t *minor_to_major;
  size_t minor_to_major_size;
  const int64_t *tile_dims;
  const size_t *tile_dim_sizes;
  size_t num_tiles;
} pjrt_Buffer_MemoryLayout_Tiled;

typedef struct pjrt_Buffer_MemoryLayout_Strides {
  PJRT_HEADER
  const int64_t *byte_strides;
  size_t num_byte_strides;
} pjrt_Buffer_MemoryLayout_Strides;

typedef struct pjrt_Buffer_MemoryLayout {
  PJRT_HEADER
  union {
    pjrt_Buffer_MemoryLayout_Tiled tiled;
    pjrt_Buffer_MemoryLayout_Strides strides;
  };
  int32_t type;
} pjrt_Buffer_MemoryLayout;

typedef struct pjrt_LogicalDeviceIds {
  int replica, partition;
} pjrt_LogicalDeviceIds;

/* Whoever is given a chunk calls its deleter. */
typedef struct pjrt_Chunk {
  void *data;
  size_t size;
  void (*deleter)(void *data, void *deleter_arg);
  void *deleter_arg;
} pjrt_Chunk;

typedef pjrt_error *(*pjrt_error_maker)(pjrt_code code, const char *message, size_t size);

typedef struct pjrt_SendCallbackInfo {
  int64_t channel_id;
  void *user_arg;
  pjrt_error *(*send_callback)(pjrt_Chunk *chunk, pjrt_error_maker *make_error, size_t total_size,
                               bool is_done, void *user_arg);
} pjrt_SendCallbackInfo;

typedef struct pjrt_RecvCallbackInfo {
  int64_t channel_id;
  void *user_arg;
  void (*recv_callback)(pjrt_stream *stream, void *user_arg);
} pjrt_RecvCallbackInfo;

/* Callbacks come as a list for each device. */
typedef struct pjrt_ExecuteOptions {
  PJRT_HEADER
  const pjrt_SendCallbackInfo *const *send_callbacks;
  const pjrt_RecvCallbackInfo *const *recv_callbacks;
  size_t num_send_ops, num_recv_ops;
  int launch_id;
  const int64_t *non_donatable_input_indices;
  size_t num_non_donatable_input_indices;
} pjrt_ExecuteOptions;

#define ENTRY(name, ...)                                                                           \
  typedef struct pjrt_##name {                                                                     \
    PJRT_HEADER __VA_ARGS__                                                                        \
  } pjrt_##name;
#define EXTENSION ENTRY
#define LACKING(name)
#include "pjrt/entries.def"

enum {
#define ENTRY(name, ...) PJRT_SLOT_##name,
#define EXTENSION(...)
#define LACKING(name) PJRT_SLOT_##name,
#include "pjrt/entries.def"
  PJRT_SLOT_COUNT
};

/* Takes its entry's struct, and gives NULL or an error. */
typedef pjrt_error *pjrt_function(void *args);

typedef struct pjrt_Api_Version {
  PJRT_HEADER
  int major_version, minor_version;
} pjrt_Api_Version;

typedef struct pjrt_Api {
  PJRT_HEADER
  pjrt_Api_Version pjrt_api_version;
  pjrt_function *slots[PJRT_SLOT_COUNT];
} pjrt_Api;

__attribute__((visibility("default"))) const pjrt_Api *GetPjrtApi(void);

#endif
