/* Buffers: an array that may be deleted, donated, or lent to another library. */
#include "pjrt/plugin.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

struct pjrt_buffer {
  pthread_mutex_t lock;
  hlo_literal *array; /* NULL once it is deleted. */
  /* numpy and DLPack read in place, even after the buffer is deleted or destroyed. */
  hlo_literal *lent;
  size_t borrowers;
  bool is_exposed, is_destroyed;

  const pjrt_memory *memory;
  hlo_type type;
  array_sizes sizes;
  int64_t dims[];
};

/* By PJRT's numbers. */
static const hlo_type types[] = {
    HLO_NO_TYPE,    HLO_PRED,   HLO_S8,       HLO_S16,           HLO_S32,
    HLO_S64,        HLO_U8,     HLO_U16,      HLO_U32,           HLO_U64,
    HLO_F16,        HLO_F32,    HLO_F64,      HLO_BF16,          HLO_C64,
    HLO_C128,       HLO_F8E5M2, HLO_F8E4M3FN, HLO_F8E4M3B11FNUZ, HLO_F8E5M2FNUZ,
    HLO_F8E4M3FNUZ, HLO_S4,     HLO_U4,       HLO_TOKEN,         HLO_S2,
    HLO_U2,         HLO_F8E4M3, HLO_F8E3M4,   HLO_F8E8M0FNU,     HLO_F4E2M1FN,
    HLO_S1,         HLO_U1,     HLO_F6E2M3FN, HLO_F6E3M2FN};

pjrt_type type_to_pjrt(hlo_type type) {
  pjrt_type number = COUNT_OF(types) - 1;
  while (number && types[number] != type) number--;
  return number;
}

pjrt_error *token_new(hlo_literal **token) {
  return from_library(hlo_literal_new(HLO_TOKEN, NULL, 0, NULL, token));
}

pjrt_error *buffer_new_deleted(const hlo_shape *shape, pjrt_buffer **made) {
  array_sizes sizes = sizes_of(shape);
  pjrt_buffer *buffer = *made = malloc(sizeof *buffer + sizes.rank * sizeof *buffer->dims);
  if (!buffer) return out_of_memory();
  *buffer = (pjrt_buffer){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .memory = memories[0],
                          .type = hlo_shape_type(shape),
                          .sizes = {buffer->dims, sizes.rank, sizes.width}};
  for (size_t d = 0; d < sizes.rank; d++) buffer->dims[d] = sizes.dims[d];
  return NULL;
}

pjrt_error *buffer_new(hlo_literal *literal, const pjrt_memory *memory, pjrt_buffer **buffer) {
  pjrt_error *error = buffer_new_deleted(hlo_literal_shape(literal), buffer);
  if (error) {
    hlo_literal_release(literal);
    return error;
  }
  (*buffer)->array = literal;
  if (memory) (*buffer)->memory = memory;
  return NULL;
}

size_t buffer_rank(const pjrt_buffer *buffer) { return buffer->sizes.rank; }

hlo_literal *buffer_array(pjrt_buffer *buffer) {
  pthread_mutex_lock(&buffer->lock);
  hlo_literal *array = hlo_literal_retain(buffer->array);
  pthread_mutex_unlock(&buffer->lock);
  return array;
}

hlo_literal *buffer_take(pjrt_buffer *buffer) {
  pthread_mutex_lock(&buffer->lock);
  hlo_literal *array = buffer->borrowers ? NULL : buffer->array;
  if (array) buffer->array = NULL;
  pthread_mutex_unlock(&buffer->lock);
  return array;
}

/* Releasing a view calls its owner, who may call us, so that is never done under the lock. */
void buffer_put_back(pjrt_buffer *buffer, hlo_literal *literal) {
  pthread_mutex_lock(&buffer->lock);
  hlo_literal *replaced = buffer->array;
  buffer->array = literal;
  pthread_mutex_unlock(&buffer->lock);
  hlo_literal_release(replaced);
}

void buffer_free(pjrt_buffer *buffer) {
  if (!buffer) return;
  pthread_mutex_lock(&buffer->lock);
  hlo_literal *array = buffer->array;
  bool is_lent = buffer->borrowers;
  buffer->array = NULL;
  buffer->is_destroyed = true;
  pthread_mutex_unlock(&buffer->lock);
  hlo_literal_release(array);
  if (!is_lent) free(buffer);
}

static pjrt_error *deleted(void) { return INVALID("Buffer has been deleted or donated."); }

static pjrt_error *copy_array(const pjrt_buffer *buffer, const hlo_literal *array,
                              hlo_literal **copy) {
  const void *data = hlo_literal_data(array);
  if (!data && byte_count(buffer->sizes)) return out_of_memory();
  return from_library(hlo_literal_new(buffer->type, buffer->dims, buffer->sizes.rank, data, copy));
}

/* A result may share memory with an argument, a constant or another result. Whoever has an address
 * may write there, so the buffer then gets memory of its own. Called under the lock. */
static pjrt_error *expose(pjrt_buffer *buffer) {
  if (!buffer->array) return deleted();
  if (!buffer->is_exposed && hlo_literal_is_shared(buffer->array)) {
    hlo_literal *copy;
    CHECK(copy_array(buffer, buffer->array, &copy));
    hlo_literal_release(buffer->array);
    buffer->array = copy;
    hlo_literal_is_shared(copy); /* Asking is what stops kernels from keeping a packed copy. */
  }
  if (!hlo_literal_data(buffer->array) && byte_count(buffer->sizes)) return out_of_memory();
  buffer->is_exposed = true;
  return NULL;
}

pjrt_error *
Buffer_IncreaseExternalReferenceCount(pjrt_Buffer_IncreaseExternalReferenceCount *args) {
  pjrt_buffer *buffer = args->buffer;
  pthread_mutex_lock(&buffer->lock);
  pjrt_error *error = expose(buffer);
  if (!error && !buffer->borrowers++) buffer->lent = hlo_literal_retain(buffer->array);
  pthread_mutex_unlock(&buffer->lock);
  return error;
}

pjrt_error *
Buffer_DecreaseExternalReferenceCount(pjrt_Buffer_DecreaseExternalReferenceCount *args) {
  pjrt_buffer *buffer = args->buffer;
  pthread_mutex_lock(&buffer->lock);
  bool was_lent = buffer->borrowers;
  hlo_literal *returned = was_lent && !--buffer->borrowers ? buffer->lent : NULL;
  bool is_unused = returned && buffer->is_destroyed;
  pthread_mutex_unlock(&buffer->lock);
  hlo_literal_release(returned);
  if (is_unused) free(buffer);
  return was_lent ? NULL : INVALID("the buffer has no external reference to drop");
}

static pjrt_error *address_of(pjrt_buffer *buffer, const void **address) {
  pthread_mutex_lock(&buffer->lock);
  pjrt_error *error = buffer->borrowers ? NULL : expose(buffer);
  if (!error) *address = hlo_literal_data(buffer->borrowers ? buffer->lent : buffer->array);
  pthread_mutex_unlock(&buffer->lock);
  return error;
}

pjrt_error *Buffer_UnsafePointer(pjrt_Buffer_UnsafePointer *args) {
  return address_of(args->buffer, &args->buffer_pointer);
}

pjrt_error *Buffer_OpaqueDeviceMemoryDataPointer(pjrt_Buffer_OpaqueDeviceMemoryDataPointer *args) {
  return address_of(args->buffer, &args->device_memory_ptr);
}

static bool is_deleted(pjrt_buffer *buffer) {
  pthread_mutex_lock(&buffer->lock);
  bool is_gone = !buffer->array;
  pthread_mutex_unlock(&buffer->lock);
  return is_gone;
}

ANSWER(Buffer_Destroy, buffer_free(args->buffer))
ANSWER(Buffer_Delete, buffer_put_back(args->buffer, NULL))
ANSWER(Buffer_IsDeleted, args->is_deleted = is_deleted(args->buffer))
ANSWER(Buffer_ReadyEvent, args->event = event_of(is_deleted(args->buffer) ? deleted() : NULL))
ANSWER(Buffer_ElementType, args->type = type_to_pjrt(args->buffer->type))
ANSWER(Buffer_OnDeviceSizeInBytes, args->on_device_size_in_bytes = byte_count(args->buffer->sizes))
ANSWER(Buffer_Device, args->device = devices[0])
ANSWER(Buffer_Memory, args->memory = args->buffer->memory)
ANSWER(Buffer_IsOnCpu, args->is_on_cpu = true)

/* A buffer has its actual sizes, and no padding. */
ANSWER(Buffer_Dimensions, args->dims = args->buffer->dims,
       args->num_dims = args->buffer->sizes.rank)
ANSWER(Buffer_UnpaddedDimensions, args->unpadded_dims = args->buffer->dims,
       args->num_dims = args->buffer->sizes.rank)
ANSWER(Buffer_DynamicDimensionIndices, args->dynamic_dim_indices = NULL, args->num_dynamic_dims = 0)

/* Checks what a client says of a new array. */
static pjrt_error *describe(pjrt_type number, const int64_t *dims, size_t rank,
                            const pjrt_Buffer_MemoryLayout *layout, array_sizes *sizes) {
  if (number <= 0 || (size_t)number >= COUNT_OF(types))
    return failure(PJRT_Error_Code_UNIMPLEMENTED, "dynhlo has no element type %d", number);
  if (rank > MOST_DIMENSIONS)
    return INVALID("an array has at most %d dimensions, not %zu", MOST_DIMENSIONS, rank);
  *sizes = (array_sizes){dims, rank, hlo_type_size(types[number])};
  int64_t bytes = (int64_t)sizes->width, strides[MOST_DIMENSIONS];
  for (size_t d = 0; d < rank; d++)
    if (dims[d] < 0 || __builtin_mul_overflow(bytes, dims[d], &bytes))
      return INVALID("dimension %zu of the array cannot have the size %" PRId64, d, dims[d]);
  CHECK(strides_of(layout, *sizes, strides));
  if (is_row_major(*sizes, strides)) return NULL;
  /* On this code, jaxlib copies an array that it cannot view. */
  return INVALID("dynhlo keeps arrays in row-major order only");
}

/* Always a copy, since the host may go on to change its array. */
pjrt_error *Client_BufferFromHostBuffer(pjrt_Client_BufferFromHostBuffer *args) {
  array_sizes sizes = {0};
  CHECK(describe(args->type, args->dims, args->num_dims, args->device_layout, &sizes));
  if (args->num_byte_strides && args->num_byte_strides != sizes.rank)
    return INVALID("%zu strides are given for %zu dimensions", args->num_byte_strides, sizes.rank);
  hlo_literal *array;
  const int64_t *strides = args->num_byte_strides ? args->byte_strides : NULL;
  hlo_type type = types[args->type];
  CHECK(type == HLO_TOKEN ? token_new(&array)
                          : from_library(hlo_literal_put(type, sizes.dims, sizes.rank, args->data,
                                                         strides, &array)));
  args->done_with_host_buffer = event_of(NULL);
  return buffer_new(array, args->memory, &args->buffer);
}

static void end_view(void *context) {
  pjrt_Client_CreateViewOfDeviceBuffer *view = context;
  if (view->on_delete_callback)
    view->on_delete_callback(view->device_buffer_ptr, view->on_delete_callback_arg);
  free(view);
}

/* On failure the memory stays its owner's, who is not called. */
pjrt_error *Client_CreateViewOfDeviceBuffer(pjrt_Client_CreateViewOfDeviceBuffer *args) {
  array_sizes sizes = {0};
  CHECK(describe(args->element_type, args->dims, args->num_dims, args->layout, &sizes));
  pjrt_Client_CreateViewOfDeviceBuffer *view = calloc(1, sizeof *view);
  if (!view) return out_of_memory();
  hlo_literal *array;
  hlo_error *error = hlo_literal_wrap(types[args->element_type], sizes.dims, sizes.rank,
                                      args->device_buffer_ptr, end_view, view, &array);
  if (error) free(view);
  CHECK(from_library(error));
  CHECK(buffer_new(array, NULL, &args->buffer));
  args->buffer->is_exposed = true;
  *view = *args;
  return NULL;
}

static pjrt_error *copy_buffer(pjrt_buffer *buffer, const pjrt_memory *memory, pjrt_buffer **copy) {
  hlo_literal *array = buffer_array(buffer), *copied;
  if (!array) return deleted();
  pjrt_error *error = copy_array(buffer, array, &copied);
  hlo_literal_release(array);
  return error ? error : buffer_new(copied, memory, copy);
}

pjrt_error *Buffer_CopyToMemory(pjrt_Buffer_CopyToMemory *args) {
  return copy_buffer(args->buffer, args->dst_memory, &args->dst_buffer);
}

pjrt_error *Buffer_CopyToDevice(pjrt_Buffer_CopyToDevice *args) {
  return copy_buffer(args->buffer, NULL, &args->dst_buffer);
}

/* Gives a reference to the array, which keeps its elements. */
static pjrt_error *read_array(pjrt_buffer *buffer, hlo_literal **array, const char **data) {
  *array = buffer_array(buffer);
  *data = hlo_literal_data(*array);
  if (!*array) return deleted();
  if (*data || !byte_count(buffer->sizes)) return NULL;
  hlo_literal_release(*array);
  return out_of_memory();
}

/* With no destination, this only says how large one must be. */
pjrt_error *Buffer_ToHostBuffer(pjrt_Buffer_ToHostBuffer *args) {
  array_sizes sizes = args->src->sizes;
  int64_t strides[MOST_DIMENSIONS];
  if (args->host_layout && args->host_layout->type != PJRT_Buffer_MemoryLayout_Type_Tiled)
    return failure(PJRT_Error_Code_UNIMPLEMENTED,
                   "give the host's layout as an order, not strides");
  CHECK(strides_of(args->host_layout, sizes, strides));
  if (!args->dst) {
    args->dst_size = byte_count(sizes);
    args->event = event_of(NULL);
    return NULL;
  }
  if (args->dst_size < byte_count(sizes))
    return INVALID("the array has %zu bytes, but the host has room for %zu", byte_count(sizes),
                   args->dst_size);
  hlo_literal *array;
  const char *data;
  CHECK(read_array(args->src, &array, &data));
  copy_in_order(sizes, args->dst, strides, data);
  hlo_literal_release(array);
  args->event = event_of(NULL);
  return NULL;
}

pjrt_error *Buffer_CopyRawToHost(pjrt_Buffer_CopyRawToHost *args) {
  size_t total = byte_count(args->buffer->sizes), size = (size_t)args->transfer_size;
  if (size > total || (size_t)args->offset > total - size)
    return INVALID("an array of %zu bytes has no %" PRId64 " bytes at %" PRId64, total,
                   args->transfer_size, args->offset);
  hlo_literal *array;
  const char *data;
  CHECK(read_array(args->buffer, &array, &data));
  if (size) memcpy(args->dst, data + args->offset, size);
  hlo_literal_release(array);
  args->event = event_of(NULL);
  return NULL;
}
