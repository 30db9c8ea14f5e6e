/* Drives the plugin through PJRT alone: one compile, then runs at two sizes.
 * Usage: example_pjrt build/libdynhlo_pjrt.so */
#include "pjrt/abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const pjrt_Api *api;

static void *call(int slot, void *args) {
  pjrt_error *error = api->slots[slot](args);
  if (!error) return args;
  pjrt_Error_Message text = {.struct_size = sizeof text, .error = error};
  api->slots[PJRT_SLOT_Error_Message](&text);
  fprintf(stderr, "%.*s\n", (int)text.message_size, text.message);
  exit(1);
}

/* Calls an entry with these fields, and gives its arguments back. */
#define CALL(name, ...)                                                                            \
  ((pjrt_##name *)call(PJRT_SLOT_##name,                                                           \
                       &(pjrt_##name){.struct_size = sizeof(pjrt_##name), __VA_ARGS__}))

static void await(pjrt_event *event) {
  CALL(Event_Await, .event = event);
  CALL(Event_Destroy, .event = event);
}

static char squares[] = "!vector = tensor<?xf32, #stablehlo.bounds<8>>\n"
                        "func.func @main(%x: !vector) -> !vector {\n"
                        "  %y = stablehlo.multiply %x, %x : !vector\n"
                        "  return %y : !vector\n"
                        "}\n";

static void print_squares(pjrt_client *client, pjrt_executable *executable, int64_t size) {
  float x[] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8];
  pjrt_Client_BufferFromHostBuffer *input =
      CALL(Client_BufferFromHostBuffer, .client = client, .data = x, .type = PJRT_Buffer_Type_F32,
           .dims = &size, .num_dims = 1);
  await(input->done_with_host_buffer);

  pjrt_buffer *output, *const *arguments = &input->buffer, **outputs = &output;
  CALL(LoadedExecutable_Execute, .executable = executable, .argument_lists = &arguments,
       .num_devices = 1, .num_args = 1, .output_lists = &outputs);
  await(CALL(Buffer_ToHostBuffer, .src = output, .dst = y, .dst_size = sizeof y)->event);
  int64_t count = CALL(Buffer_Dimensions, .buffer = output)->dims[0];
  for (int64_t i = 0; i < count; i++) printf("%g%c", y[i], i + 1 < count ? ' ' : '\n');

  CALL(Buffer_Destroy, .buffer = input->buffer);
  CALL(Buffer_Destroy, .buffer = output);
}

int main(int count, char **words) {
  void *plugin = count == 2 ? dlopen(words[1], RTLD_NOW) : NULL;
  void *get_api = plugin ? dlsym(plugin, "GetPjrtApi") : NULL;
  if (!get_api) {
    fprintf(stderr, "%s\n", count == 2 ? dlerror() : "give the path of libdynhlo_pjrt.so");
    return 1;
  }
  api = ((const pjrt_Api *(*)(void))get_api)();
  CALL(Plugin_Initialize, .extension_start = NULL);
  pjrt_client *client = CALL(Client_Create, .num_options = 0)->client;
  pjrt_Program program = {sizeof program, NULL, squares, sizeof squares - 1, "mlir", 4};
  pjrt_executable *executable =
      CALL(Client_Compile, .client = client, .program = &program)->executable;

  print_squares(client, executable, 3);
  print_squares(client, executable, 5);

  CALL(LoadedExecutable_Destroy, .executable = executable);
  CALL(Client_Destroy, .client = client);
  return 0;
}
