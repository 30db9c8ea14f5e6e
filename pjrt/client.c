/* The plugin, its clients, and the one device that they all have. */
#include "pjrt/plugin.h"

#include <inttypes.h>
#include <stdlib.h>

/* Under any other name, JAX would not use its rules for the CPU. */
#define PLATFORM_NAME "cpu"
#define PLATFORM_VERSION "dynhlo " DYNHLO_VERSION

struct pjrt_device {
  int id;
};

const pjrt_device *const devices[] = {&(const pjrt_device){0}};

/* All are the same memory. XLA's CPU has these kinds, so programs name them. */
const pjrt_memory *const memories[] = {&(const pjrt_memory){.kind = "device"},
                                       &(const pjrt_memory){.kind = "pinned_host"},
                                       &(const pjrt_memory){.kind = "unpinned_host"}};

#define NAMED(key, kind, ...)                                                                      \
  { sizeof(pjrt_NamedValue), NULL, key, sizeof(key) - 1, PJRT_NamedValue_k##kind, __VA_ARGS__ }

/* Clients write their bytecode for these versions. */
static const int64_t newest_stablehlo[] = {1, 25, 0}, oldest_stablehlo[] = {0, 9, 0};
static const pjrt_NamedValue attributes[] = {
    NAMED("stablehlo_current_version", Int64List, {.int64_array_value = newest_stablehlo}, 3),
    NAMED("stablehlo_minimum_version", Int64List, {.int64_array_value = oldest_stablehlo}, 3)};

ANSWER(Plugin_Initialize, )
ANSWER(Plugin_Attributes, args->attributes = attributes,
       args->num_attributes = COUNT_OF(attributes))

pjrt_error *require_one_device(int64_t replicas, int64_t partitions) {
  if (replicas <= 1 && partitions <= 1) return NULL;
  return failure(PJRT_Error_Code_UNIMPLEMENTED,
                 "dynhlo has one device; for %" PRId64 " replica(s) of %" PRId64
                 " partition(s), use XLA",
                 replicas, partitions);
}

static bool is_option(const pjrt_NamedValue *option, const char *name, int32_t type) {
  return option->type == type && spells(option->name, option->name_size, name);
}

static pjrt_error *use_lapack(const pjrt_NamedValue *option) {
  char *path = strndup(option->string_value, option->value_size);
  pjrt_error *error = path ? from_library(hlo_use_lapack(path)) : out_of_memory();
  free(path);
  return error;
}

static pjrt_error *apply_option(pjrt_client *client, const pjrt_NamedValue *option) {
  if (is_option(option, "lapack", PJRT_NamedValue_kString)) return use_lapack(option);
  if (is_option(option, "cpu_device_count", PJRT_NamedValue_kInt64) ||
      is_option(option, "num_nodes", PJRT_NamedValue_kInt64))
    return require_one_device(option->int64_value, 1);
  if (is_option(option, "node_id", PJRT_NamedValue_kInt64)) return NULL;
  if (!is_option(option, "threads", PJRT_NamedValue_kInt64))
    return INVALID("dynhlo has no client option '%.*s' of that type; it has 'threads', an integer, "
                   "and 'lapack', a path",
                   (int)option->name_size, option->name);
  if (option->int64_value < 0 || option->int64_value > INT32_MAX)
    return INVALID("%" PRId64 " is not a number of threads", option->int64_value);
  client->threads = (int32_t)option->int64_value;
  return NULL;
}

pjrt_error *Client_Create(pjrt_Client_Create *args) {
  pjrt_client client = {0};
  for (size_t i = 0; i < args->num_options; i++)
    CHECK(apply_option(&client, &args->create_options[i]));
  if (!(args->client = malloc(sizeof client))) return out_of_memory();
  *args->client = client;
  return NULL;
}

static pjrt_error *find_device(int id, const pjrt_device **device) {
  if (id != devices[0]->id) return INVALID("dynhlo has only device 0; for device %d, use XLA", id);
  *device = devices[0];
  return NULL;
}

pjrt_error *Client_LookupDevice(pjrt_Client_LookupDevice *args) {
  return find_device(args->id, &args->device);
}

pjrt_error *Client_LookupAddressableDevice(pjrt_Client_LookupAddressableDevice *args) {
  return find_device(args->local_hardware_id, &args->addressable_device);
}

pjrt_error *Client_DefaultDeviceAssignment(pjrt_Client_DefaultDeviceAssignment *args) {
  CHECK(require_one_device(args->num_replicas, args->num_partitions));
  if (!args->default_assignment_size) return INVALID("the assignment has no room for a device");
  args->default_assignment[0] = devices[0]->id;
  return NULL;
}

#define SET_LIST(field, list) (args->field = (list), args->num_##field = COUNT_OF(list))
#define SET_NO_ATTRIBUTES (args->attributes = NULL, args->num_attributes = 0)

ANSWER(Client_Destroy, free(args->client))
ANSWER(Client_PlatformName, SET_TEXT(platform_name, PLATFORM_NAME))
ANSWER(Client_PlatformVersion, SET_TEXT(platform_version, PLATFORM_VERSION))
ANSWER(Client_ProcessIndex, args->process_index = 0)
ANSWER(Client_UpdateGlobalProcessInfo, )
ANSWER(Client_Devices, SET_LIST(devices, devices))
ANSWER(Client_AddressableDevices, SET_LIST(addressable_devices, devices))
ANSWER(Client_AddressableMemories, SET_LIST(addressable_memories, memories))
ANSWER(Client_TopologyDescription, args->topology = devices)

ANSWER(TopologyDescription_PlatformName, SET_TEXT(platform_name, PLATFORM_NAME))
ANSWER(TopologyDescription_PlatformVersion, SET_TEXT(platform_version, PLATFORM_VERSION))
ANSWER(TopologyDescription_GetDeviceDescriptions, SET_LIST(descriptions, devices))
ANSWER(TopologyDescription_Attributes, SET_NO_ATTRIBUTES)
/* There is one topology, and what is serialized runs on any processor. */
ANSWER(TopologyDescription_Fingerprint, args->fingerprint = 1)

ANSWER(DeviceDescription_Id, args->id = devices[0]->id)
ANSWER(DeviceDescription_ProcessIndex, args->process_index = 0)
ANSWER(DeviceDescription_Attributes, SET_NO_ATTRIBUTES)
ANSWER(DeviceDescription_Kind, SET_TEXT(device_kind, PLATFORM_NAME))
ANSWER(DeviceDescription_DebugString, SET_TEXT(debug_string, "cpu:0"))
ANSWER(DeviceDescription_ToString, SET_TEXT(to_string, "DynhloDevice(id=0)"))

ANSWER(Device_GetDescription, args->device_description = args->device)
ANSWER(Device_GetAttributes, SET_NO_ATTRIBUTES, args->device_attributes = NULL,
       args->attributes_deleter = free)
ANSWER(Device_CreateAsyncTrackingEvent, args->event = NULL)
ANSWER(Device_IsAddressable, args->is_addressable = true)
ANSWER(Device_LocalHardwareId, args->local_hardware_id = devices[0]->id)
ANSWER(Device_AddressableMemories, SET_LIST(memories, memories))
ANSWER(Device_DefaultMemory, args->memory = memories[0])

static int id_of(const pjrt_memory *memory) {
  int id = COUNT_OF(memories) - 1;
  while (id && memories[id] != memory) id--;
  return id;
}

ANSWER(Memory_Id, args->id = id_of(args->memory))
ANSWER(Memory_Kind_Id, args->kind_id = id_of(args->memory))
ANSWER(Memory_Kind, SET_TEXT(kind, args->memory->kind))
ANSWER(Memory_DebugString, SET_TEXT(debug_string, args->memory->kind))
ANSWER(Memory_ToString, SET_TEXT(to_string, args->memory->kind))
ANSWER(Memory_AddressableByDevices, SET_LIST(devices, devices))
