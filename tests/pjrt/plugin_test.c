/* What clients other than JAX ask of the plugin. tests/python/test_pjrt.py has the rest. */
#include "dynhlo/dynhlo.h"
#include "pjrt/abi.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static const pjrt_Api *api;
static pjrt_client *client;

#define ARGS(name, ...) (&(pjrt_##name){.struct_size = sizeof(pjrt_##name), __VA_ARGS__})
#define TRY_CALL(name, ...) api->slots[PJRT_SLOT_##name](ARGS(name, __VA_ARGS__))
#define CALL(name, ...) ((pjrt_##name *)call(PJRT_SLOT_##name, ARGS(name, __VA_ARGS__)))

static void *call(int slot, void *args) {
  pjrt_Error_Message text = {.struct_size = sizeof text, .error = api->slots[slot](args)};
  if (text.error) api->slots[PJRT_SLOT_Error_Message](&text);
  cr_assert_null(text.error, "%s", text.message);
  return args;
}

static void expect_error(pjrt_error *error, pjrt_code code, const char *part) {
  cr_assert_not_null(error, "no error with '%s'", part);
  const char *message = CALL(Error_Message, .error = error)->message;
  cr_expect_not_null(strstr(message, part), "'%s' lacks '%s'", message, part);
  pjrt_code found = CALL(Error_GetCode, .error = error)->code;
  cr_expect_eq(found, code, "%s", message);
  CALL(Error_Destroy, .error = error);
}

#define EXPECT_INVALID(error, part) expect_error(error, PJRT_Error_Code_INVALID_ARGUMENT, part)
#define EXPECT_LACKING(error, part) expect_error(error, PJRT_Error_Code_UNIMPLEMENTED, part)

static void start(void) {
  void *plugin = dlopen(PLUGIN, RTLD_NOW);
  cr_assert_not_null(plugin, "%s", dlerror());
  api = ((const pjrt_Api *(*)(void))dlsym(plugin, "GetPjrtApi"))();
  client = CALL(Client_Create, .num_options = 0)->client;
}

static void finish(void) { CALL(Client_Destroy, .client = client); }

TestSuite(plugin, .init = start, .fini = finish);

static pjrt_error *try_compile(const char *text, const char *options) {
  pjrt_Program program = {sizeof program, NULL, (char *)text, strlen(text), "hlo", 3};
  return TRY_CALL(Client_Compile, .client = client, .program = &program, .compile_options = options,
                  .compile_options_size = strlen(options));
}

/* Sends the module as a proto. */
static pjrt_executable *compile(const char *text) {
  hlo_module *module;
  pjrt_Program program = {.struct_size = sizeof program, .format = "hlo", .format_size = 3};
  hlo_error *error = hlo_module_read(text, strlen(text), NULL, &module);
  if (!error) error = hlo_module_write(module, HLO_FORMAT_PROTO, &program.code, &program.code_size);
  cr_assert_null(error, "%s", hlo_error_message(error));
  pjrt_executable *compiled =
      CALL(Client_Compile, .client = client, .program = &program)->executable;
  hlo_free(program.code);
  hlo_module_release(module);
  return compiled;
}

#define FROM_HOST(...) .client = client, .type = PJRT_Buffer_Type_F32, __VA_ARGS__

static pjrt_buffer *counting(int64_t size) {
  const float data[] = {1, 2, 3, 4, 5, 6};
  return CALL(Client_BufferFromHostBuffer, FROM_HOST(.data = data, .dims = &size, .num_dims = 1))
      ->buffer;
}

static void destroy(pjrt_buffer *buffer) { CALL(Buffer_Destroy, .buffer = buffer); }

static bool is_deleted(pjrt_buffer *buffer) {
  return CALL(Buffer_IsDeleted, .buffer = buffer)->is_deleted;
}

/* Destroys the buffer too. */
static void expect_holds(pjrt_buffer *buffer, const float *wanted, size_t size) {
  float found[6];
  size_t needed = CALL(Buffer_ToHostBuffer, .src = buffer)->dst_size;
  cr_assert_eq(needed, size);
  CALL(Buffer_ToHostBuffer, .src = buffer, .dst = found, .dst_size = sizeof found);
  cr_expect_arr_eq(found, wanted, size);
  destroy(buffer);
}

#define EXPECT_HOLDS(buffer, ...)                                                                  \
  expect_holds(buffer, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static pjrt_error *execute(pjrt_executable *executable, const pjrt_ExecuteOptions *options,
                           pjrt_buffer *const *inputs, size_t count, pjrt_buffer **outputs) {
  return TRY_CALL(LoadedExecutable_Execute, .executable = executable, .options = options,
                  .argument_lists = &inputs, .num_devices = 1, .num_args = count,
                  .output_lists = &outputs);
}

Test(plugin, tuples_are_flattened_and_sizes_are_actual) {
  pjrt_executable *f = compile("ENTRY e { p = (f32[<=4], (f32[2])) parameter(0)\n"
                               "  a = f32[<=4] get-tuple-element(p), index=0\n"
                               "  b = (f32[2]) get-tuple-element(p), index=1\n"
                               "  n = f32[<=4] negate(a)\n"
                               "  ROOT t = ((f32[2]), f32[<=4]) tuple(b, n) }");
  const int64_t *bounds = CALL(Executable_OutputDimensions, .executable = f)->dims;
  cr_expect(bounds[0] == 2 && bounds[1] == 4);
  pjrt_buffer *inputs[] = {counting(3), counting(2), counting(5), counting(2)}, *outputs[2];
  cr_assert_null(execute(f, NULL, inputs, 2, outputs));
  EXPECT_HOLDS(outputs[0], 1, 2);
  EXPECT_HOLDS(outputs[1], -1, -2, -3);
  EXPECT_INVALID(execute(f, NULL, inputs + 2, 2, outputs), "above its bound");
  EXPECT_INVALID(execute(f, NULL, inputs, 1, outputs), "takes 2 argument(s)");
  for (int i = 0; i < 4; i++) destroy(inputs[i]);
  CALL(LoadedExecutable_Destroy, .executable = f);
}

Test(plugin, donation) {
  pjrt_executable *f = compile("HloModule m, input_output_alias={ {}: (0, {}, may-alias) }\n"
                               "ENTRY e { x = f32[2] parameter(0)\n y = f32[2] parameter(1)\n"
                               "  ROOT s = f32[2] add(x, y) }");
  pjrt_buffer *x = counting(2), *y = counting(2), *misfit = counting(3), *sum;
  EXPECT_INVALID(execute(f, NULL, (pjrt_buffer *[]){x, x}, 2, &sum), "donated");
  EXPECT_INVALID(execute(f, NULL, (pjrt_buffer *[]){x, misfit}, 2, &sum), "argument 1");
  pjrt_ExecuteOptions *keeping = ARGS(ExecuteOptions, .non_donatable_input_indices = &(int64_t){0},
                                      .num_non_donatable_input_indices = 1);
  cr_assert_null(execute(f, keeping, (pjrt_buffer *[]){x, y}, 2, &sum));
  EXPECT_HOLDS(sum, 2, 4);
  cr_expect(!is_deleted(x));
  cr_assert_null(execute(f, NULL, (pjrt_buffer *[]){x, y}, 2, &sum));
  EXPECT_HOLDS(sum, 2, 4);
  cr_expect(is_deleted(x));
  EXPECT_HOLDS(y, 1, 2);
  destroy(x);
  destroy(misfit);
  CALL(LoadedExecutable_Destroy, .executable = f);
}

Test(plugin, strides_and_orders) {
  const float data[] = {1, 2, 3, 4, 5, 6};
  const int64_t dims[] = {3, 2};
  pjrt_buffer *buffer = CALL(Client_BufferFromHostBuffer,
                             FROM_HOST(.data = data + 2, .dims = dims, .num_dims = 2,
                                       .byte_strides = (int64_t[]){-4, 12}, .num_byte_strides = 2))
                            ->buffer;
  pjrt_Buffer_MemoryLayout by_column = {
      .tiled = {.minor_to_major = (int64_t[]){0, 1}, .minor_to_major_size = 2}};
  float found[6], wanted[] = {3, 2, 1, 6, 5, 4};
  CALL(Buffer_ToHostBuffer, .src = buffer, .host_layout = &by_column, .dst = found, .dst_size = 24);
  cr_expect_arr_eq(found, wanted, sizeof found);
  EXPECT_INVALID(TRY_CALL(Buffer_ToHostBuffer, .src = buffer, .dst = found, .dst_size = 23),
                 "room");
  EXPECT_INVALID(TRY_CALL(Buffer_CopyRawToHost, .buffer = buffer, .dst = found, .offset = -4,
                          .transfer_size = 8),
                 "no 8 bytes");
  EXPECT_HOLDS(buffer, 3, 6, 2, 5, 1, 4);
  EXPECT_INVALID(
      TRY_CALL(Client_BufferFromHostBuffer,
               FROM_HOST(.data = data, .dims = dims, .num_dims = 2, .device_layout = &by_column)),
      "row-major");
  EXPECT_INVALID(TRY_CALL(Client_BufferFromHostBuffer,
                          FROM_HOST(.data = data, .dims = &(int64_t){-1}, .num_dims = 1)),
                 "size -1");
}

Test(plugin, lent_memory_outlives_its_buffer) {
  pjrt_buffer *buffer = counting(3);
  CALL(Buffer_IncreaseExternalReferenceCount, .buffer = buffer);
  const float *data =
      CALL(Buffer_OpaqueDeviceMemoryDataPointer, .buffer = buffer)->device_memory_ptr;
  CALL(Buffer_Delete, .buffer = buffer);
  EXPECT_INVALID(TRY_CALL(Buffer_IncreaseExternalReferenceCount, .buffer = buffer), "deleted");
  destroy(buffer);
  cr_expect_eq(data[2], 3);
  CALL(Buffer_DecreaseExternalReferenceCount, .buffer = buffer);
}

static pthread_t filler;

static void *fill_slowly(void *stream) {
  for (int i = 0; i < 2; i++)
    CALL(CopyToDeviceStream_AddChunk, .stream = stream,
         .chunk = &(pjrt_Chunk){.data = &(float){7 + i}, .size = sizeof(float)});
  CALL(CopyToDeviceStream_Destroy, .stream = stream);
  return NULL;
}

static void on_receive(pjrt_stream *stream, void *gives_up) {
  if (gives_up)
    CALL(CopyToDeviceStream_Destroy, .stream = stream);
  else
    pthread_create(&filler, NULL, fill_slowly, stream);
}

Test(plugin, a_receive_waits_for_its_chunks) {
  pjrt_executable *f =
      compile("ENTRY e { t = token[] after-all()\n"
              "  r = (f32[2], u32[], token[]) recv(t), channel_id=5, is_host_transfer=true\n"
              "  d = (f32[2], token[]) recv-done(r), channel_id=5, is_host_transfer=true\n"
              "  ROOT x = f32[2] get-tuple-element(d), index=0 }");
  pjrt_RecvCallbackInfo callback = {5, NULL, on_receive};
  const pjrt_RecvCallbackInfo *list = &callback;
  pjrt_ExecuteOptions *options = ARGS(ExecuteOptions, .recv_callbacks = &list, .num_recv_ops = 1);
  pjrt_buffer *x;
  cr_assert_null(execute(f, options, NULL, 0, &x));
  pthread_join(filler, NULL);
  EXPECT_HOLDS(x, 7, 8);
  callback.user_arg = &callback;
  EXPECT_INVALID(execute(f, options, NULL, 0, &x), "0 of 8 bytes");
  EXPECT_INVALID(execute(f, NULL, NULL, 0, &x), "channel 5");
  CALL(LoadedExecutable_Destroy, .executable = f);
}

static void lend_and_fill(pjrt_stream *stream, void *buffer) {
  CALL(Buffer_IncreaseExternalReferenceCount, .buffer = buffer);
  fill_slowly(stream);
}

Test(plugin, a_matrix_that_is_lent_while_in_use_keeps_no_stale_copy) {
  pjrt_executable *waiting =
      compile("ENTRY e { w = f32[256,256] parameter(0)  t = token[] after-all()\n"
              "  r = (f32[2], u32[], token[]) recv(t), channel_id=5, is_host_transfer=true\n"
              "  d = (f32[2], token[]) recv-done(r), channel_id=5, is_host_transfer=true\n"
              "  ROOT x = f32[2] get-tuple-element(d), index=0 }");
  pjrt_executable *square =
      compile("ENTRY e { w = f32[256,256] parameter(0)\n"
              "  p = f32[256,256] dot(w, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"
              "  ROOT corner = f32[1,1] slice(p), slice={[0:1], [0:1]} }");
  static const float zeros[256 * 256];
  pjrt_buffer *w = CALL(Client_BufferFromHostBuffer,
                        FROM_HOST(.data = zeros, .dims = (int64_t[]){256, 256}, .num_dims = 2))
                       ->buffer;
  const pjrt_RecvCallbackInfo *list = &(pjrt_RecvCallbackInfo){5, w, lend_and_fill};
  pjrt_buffer *result;
  cr_assert_null(execute(waiting, ARGS(ExecuteOptions, .recv_callbacks = &list, .num_recv_ops = 1),
                         &w, 1, &result));
  destroy(result);
  float *data = (float *)CALL(Buffer_OpaqueDeviceMemoryDataPointer, .buffer = w)->device_memory_ptr;
  for (int i = 1; i <= 3; i++) {
    data[0] = (float)i;
    cr_assert_null(execute(square, NULL, &w, 1, &result));
    EXPECT_HOLDS(result, (float)(i * i));
  }
  CALL(Buffer_DecreaseExternalReferenceCount, .buffer = w);
  destroy(w);
  CALL(LoadedExecutable_Destroy, .executable = waiting);
  CALL(LoadedExecutable_Destroy, .executable = square);
}

Test(plugin, refusals) {
  const char *good = "ENTRY e { ROOT x = f32[] parameter(0) }";
  EXPECT_INVALID(try_compile("ENTRY e { ROOT x = f32[] add(y, y) }", ""), "y");
  EXPECT_LACKING(
      try_compile("ENTRY e { ROOT x = f32[] custom-call(), custom_call_target=\"mine\" }", ""),
      "mine");
  EXPECT_LACKING(try_compile(good, "\x1a\x02\x20\x02"), "use XLA"); /* Two replicas. */
  EXPECT_INVALID(try_compile(good, "\x1a\x7f"), "CompileOptionsProto");
  EXPECT_INVALID(TRY_CALL(Executable_DeserializeAndLoad, .client = client,
                          .serialized_executable = "ML\xefR\x0d", .serialized_executable_size = 5),
                 "byte");
  pjrt_NamedValue option = {.name = "cpu_device_count",
                            .name_size = 16,
                            .type = PJRT_NamedValue_kInt64,
                            .int64_value = 2};
  EXPECT_LACKING(TRY_CALL(Client_Create, .create_options = &option, .num_options = 1), "use XLA");
  option.name_size = 3;
  EXPECT_INVALID(TRY_CALL(Client_Create, .create_options = &option, .num_options = 1), "'cpu'");
  EXPECT_LACKING(api->slots[PJRT_SLOT_Client_DmaMap](NULL), "PJRT_Client_DmaMap");
  EXPECT_INVALID(api->slots[PJRT_SLOT_Client_Devices](&(size_t){24}), "gave 24");
}
