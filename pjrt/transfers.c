/* A program's sends to the host and receives from it, which go to the client's callbacks. */
#include "pjrt/plugin.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* Ends the run, whose caller then gives `error` to the client. */
static hlo_error *stop_with(execution *run, pjrt_error *error) {
  run->host_error = error;
  return error ? hlo_error_new(HLO_RUN_FAILED, "a transfer failed") : NULL;
}

static pjrt_error *no_callback(const hlo_op *op) {
  return INVALID("%s %s has no callback for an array on channel %" PRId64, hlo_op_opcode(op),
                 hlo_op_name(op), hlo_op_channel(op));
}

static void free_chunk(void *data, void *unused) {
  (void)unused;
  free(data);
}

/* The client keeps its chunk as long as it likes, so that is a copy. */
static pjrt_error *send(const pjrt_SendCallbackInfo *callback, const hlo_literal *value) {
  size_t size = byte_count(sizes_of(hlo_literal_shape(value)));
  pjrt_Chunk chunk = {malloc(size + 1), size, free_chunk, NULL};
  if (!chunk.data) return out_of_memory();
  if (size) memcpy(chunk.data, hlo_literal_data(value), size);
  pjrt_error_maker make_error = error_new;
  return callback->send_callback(&chunk, &make_error, size, true, callback->user_arg);
}

hlo_error *send_to_host(void *context, const hlo_op *op, hlo_literal *value) {
  execution *run = context;
  for (size_t i = 0; i < run->options->num_send_ops; i++) {
    const pjrt_SendCallbackInfo *callback = &run->options->send_callbacks[0][i];
    if (callback->channel_id == hlo_op_channel(op) &&
        hlo_shape_type(hlo_literal_shape(value)) != HLO_TUPLE)
      return stop_with(run, send(callback, value));
  }
  return stop_with(run, no_callback(op));
}

/* The run and the client both hold a stream, and the client may fill it from another thread. */
struct pjrt_stream {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int holders;
  size_t filled, size;
  char bytes[];
};

static void release_stream(pjrt_stream *stream) {
  pthread_mutex_lock(&stream->lock);
  bool is_last = !--stream->holders;
  pthread_cond_signal(&stream->changed);
  pthread_mutex_unlock(&stream->lock);
  if (is_last) free(stream);
}

static pjrt_error *receive(const pjrt_RecvCallbackInfo *callback, const hlo_shape *shape,
                           hlo_literal **value) {
  array_sizes sizes = sizes_of(shape);
  size_t size = byte_count(sizes);
  pjrt_stream *stream = malloc(sizeof *stream + size);
  if (!stream) return out_of_memory();
  *stream = (pjrt_stream){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 2, 0, size};
  callback->recv_callback(stream, callback->user_arg);
  pthread_mutex_lock(&stream->lock);
  while (stream->filled < size && stream->holders > 1)
    pthread_cond_wait(&stream->changed, &stream->lock);
  size_t filled = stream->filled;
  pthread_mutex_unlock(&stream->lock);
  pjrt_error *error = filled < size
                          ? INVALID("the host gave %zu of %zu bytes on channel %" PRId64, filled,
                                    size, callback->channel_id)
                          : from_library(hlo_literal_new(hlo_shape_type(shape), sizes.dims,
                                                         sizes.rank, stream->bytes, value));
  release_stream(stream);
  return error;
}

hlo_error *receive_from_host(void *context, const hlo_op *op, const hlo_shape *shape,
                             hlo_literal **value) {
  execution *run = context;
  for (size_t i = 0; i < run->options->num_recv_ops; i++) {
    const pjrt_RecvCallbackInfo *callback = &run->options->recv_callbacks[0][i];
    if (callback->channel_id == hlo_op_channel(op) && hlo_shape_type(shape) != HLO_TUPLE)
      return stop_with(run, receive(callback, shape, value));
  }
  return stop_with(run, no_callback(op));
}

pjrt_error *CopyToDeviceStream_AddChunk(pjrt_CopyToDeviceStream_AddChunk *args) {
  pjrt_stream *stream = args->stream;
  pjrt_Chunk *chunk = args->chunk;
  pthread_mutex_lock(&stream->lock);
  bool fits = chunk->size <= stream->size - stream->filled;
  if (fits && chunk->size) {
    memcpy(stream->bytes + stream->filled, chunk->data, chunk->size);
    stream->filled += chunk->size;
    pthread_cond_signal(&stream->changed);
  }
  pthread_mutex_unlock(&stream->lock);
  args->transfer_complete =
      event_of(fits ? NULL : INVALID("the chunks pass the stream's %zu bytes", stream->size));
  if (chunk->deleter) chunk->deleter(chunk->data, chunk->deleter_arg);
  return NULL;
}

pjrt_error *CopyToDeviceStream_CurrentBytes(pjrt_CopyToDeviceStream_CurrentBytes *args) {
  pthread_mutex_lock(&args->stream->lock);
  args->current_bytes = (int64_t)args->stream->filled;
  pthread_mutex_unlock(&args->stream->lock);
  return NULL;
}

ANSWER(CopyToDeviceStream_Destroy, if (args->stream) release_stream(args->stream))
ANSWER(CopyToDeviceStream_TotalBytes, args->total_bytes = (int64_t)args->stream->size)
ANSWER(CopyToDeviceStream_GranuleSize, args->granule_size_in_bytes = 1)
