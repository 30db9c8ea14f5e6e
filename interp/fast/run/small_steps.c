/* The steps on small arrays, which have no set-up. */
#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/steps.h"

#define PLAIN_STEP(name, code, direction, type, T, Result, expression)                             \
  void run_##name(workspace *w, const step *s) {                                                   \
    const T *left = (const T *)(w->frame + s->in[0].frame);                                        \
    const T *right = (const T *)(w->frame + s->in[1].frame);                                       \
    Result *out = (Result *)(w->frame + s->out->frame), *end = out + s->count;                     \
    int64_t left_stride = !s->in[0].is_splat, right_stride = !s->in[1].is_splat;                   \
    for (; out < end; out++, left += left_stride, right += right_stride) {                         \
      T a = *left, b = *right;                                                                     \
      *out = expression;                                                                           \
    }                                                                                              \
  }
PLAIN_OPS(PLAIN_STEP)

void run_kernel_in_frame(workspace *w, const step *s) {
  const tile_kernel *kernel = s->compute.kernel;
  char *frame = w->frame;
  kernel->run(kernel, frame + s->out->frame, frame + s->in[0].frame, frame + s->in[1].frame,
              frame + s->in[2].frame, s->count);
}

void run_tile_kernel(workspace *w, const step *s) {
  const tile_kernel *kernel = s->compute.kernel;
  kernel->run(kernel, array_allocate(w, s->out), array_address(w, &s->in[0]),
              array_address(w, &s->in[1]), array_address(w, &s->in[2]), s->count);
}

void reduce_small(const small_reduction *r, char *out, const char *in, const char *initial,
                  int64_t element_size) {
  int64_t size = element_size, count = r->outer * r->inner;
  if (r->inner == 1 && r->length && count) {
    r->reducer->rows(out, in, r->outer, r->length, r->length);
    r->with_initial->run(r->with_initial, out, out, initial, NULL, r->outer);
    return;
  }
  tile_fill(out, initial, (size_t)size, count);
  for (int64_t i = 0; r->length && count && i < r->outer; i++)
    r->reducer->columns(out + i * r->inner * size, in + i * r->length * r->inner * size, r->length,
                        r->inner, r->inner);
}

void run_small_reduce(workspace *w, const step *s) {
  reduce_small(s->reduction, array_allocate(w, s->out), array_address(w, &s->in[0]),
               array_address(w, &s->in[1]), s->in[0].element_size);
}

void run_small_copy(workspace *w, const step *s) {
  copy_bytes(w->frame + s->out->frame, array_address(w, s->in), s->count * s->in->element_size);
}

void run_small_gather(workspace *w, const step *s) {
  const int64_t *offsets = s->offsets;
  const char *from = array_address(w, &s->in[0]);
  char *to = w->frame + s->out->frame;
  int64_t size = s->in[0].element_size, count = s->count;
  if (size == 4)
    for (int64_t i = 0; i < count; i++) memcpy(to + 4 * i, from + offsets[i], 4);
  else if (size == 8)
    for (int64_t i = 0; i < count; i++) memcpy(to + 8 * i, from + offsets[i], 8);
  else
    for (int64_t i = 0; i < count; i++) memcpy(to + size * i, from + offsets[i], (size_t)size);
}

void run_small_concatenate(workspace *w, const step *s) {
  char *to = w->frame + s->out->frame;
  for (size_t i = 0; i < s->in_count; to += s->sizes[i++])
    copy_bytes(to, w->frame + s->in[i].frame, s->sizes[i]);
}
