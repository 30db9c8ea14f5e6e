/* The table of entries that GetPjrtApi gives. */
#include "pjrt/plugin.h"

/* A client's struct_size leaves out any padding after the last field. */
static pjrt_error *check_size(const char *name, const size_t *struct_size, size_t needed) {
  if (!struct_size) return INVALID("PJRT_%s was given no arguments", name);
  if (*struct_size > needed - sizeof(void *)) return NULL;
  return INVALID("PJRT_%s needs %zu bytes of arguments, but its client gave %zu", name, needed,
                 *struct_size);
}

#define ENTRY(name, ...)                                                                           \
  static pjrt_error *enter_##name(void *args) {                                                    \
    CHECK(check_size(#name, args, sizeof(pjrt_##name)));                                           \
    return name(args);                                                                             \
  }
#define EXTENSION ENTRY
#define LACKING(name)                                                                              \
  static pjrt_error *enter_##name(void *args) {                                                    \
    (void)args;                                                                                    \
    return failure(PJRT_Error_Code_UNIMPLEMENTED, "dynhlo does not implement PJRT_" #name);        \
  }
#include "pjrt/entries.def"

static const struct {
  pjrt_Extension_Base base;
  pjrt_function *functions[2];
} shardings = {{sizeof shardings, PJRT_Extension_Type_Shardings, NULL},
               {enter_Shardings_PJRT_Executable_ParameterShardings,
                enter_Shardings_PJRT_Executable_OutputShardings}};

/* Without these two, jaxlib would convert each program to HLO to learn the same. */
static const struct {
  pjrt_Extension_Base base;
  pjrt_function *functions[7];
} layouts = {{sizeof layouts, PJRT_Extension_Type_Layouts, &shardings.base},
             {enter_Layouts_MemoryLayout_Destroy, enter_Layouts_MemoryLayout_Serialize,
              enter_Layouts_PJRT_Client_GetDefaultLayout, enter_Layouts_PJRT_Buffer_MemoryLayout,
              enter_Layouts_PJRT_Topology_GetDefaultLayout,
              enter_Layouts_PJRT_Executable_GetOutputLayouts,
              enter_Layouts_PJRT_Executable_GetParameterLayouts}};

static const pjrt_Api api = {
    .struct_size = sizeof api,
    .extension_start = &layouts.base,
    .pjrt_api_version = {sizeof(pjrt_Api_Version), NULL, PJRT_API_MAJOR, PJRT_API_MINOR},
    .slots = {
#define ENTRY(name, ...) enter_##name,
#define EXTENSION(...)
#define LACKING(name) enter_##name,
#include "pjrt/entries.def"
    }};

const pjrt_Api *GetPjrtApi(void) { return &api; }
