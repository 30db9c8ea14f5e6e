/* Gather and scatter. Both pair windows of the operand, which the indices place, with the windows
 * stacked in another array: gather's result, or scatter's updates. */
#include "interp/fast/kernels/families.h"

enum { CHUNK = 256, SHORT_RUN = 8, PREFETCH_DISTANCE = 8, WORK_BETWEEN_POLLS = 20 * 1000 * 1000 };

/* Threads' histograms lie whole cache lines apart, and must be well used to repay their memory. */
enum { TALLY_GRAIN = 32, ELEMENTS_PER_BIN = 16 };

typedef struct indexing_kernel {
  array_kernel kernel;
  const indexing_attributes *numbers;
  const tile_kernel *to_s64;  /* Of the indices; NULL if they have 64 bits. */
  const tile_kernel *combine; /* Scatter's; NULL if it overwrites. */
  hlo_type sum_type;          /* Set if `combine` adds. */
  int order;                  /* 1 if it keeps the greater element, -1 the lesser, or 0. */
} indexing_kernel;

typedef struct window_pairs {
  const indexing_kernel *kernel;
  const array_view *operand;
  size_t size;
  int64_t count; /* Of windows. */
  /* Where each window's index vector lies, where it is stacked, and how far batching moves it. */
  array_view in_indices, in_stack, in_operand;
  int64_t component_stride, last_starts[MAX_RANK];
  /* A window is made of runs that are contiguous on both sides. */
  array_view runs_in_stack, runs_in_operand;
  int64_t runs, run_length;
  bool fits; /* Whether a window is no larger than the operand. */
} window_pairs;

static void pair_batches(window_pairs *pairs, const array_view *indices, const array_view *stack) {
  const indexing_attributes *numbers = pairs->kernel->numbers;
  view_begin(&pairs->in_indices, indices->data, indices->type);
  view_begin(&pairs->in_stack, stack->data, stack->type);
  view_begin(&pairs->in_operand, NULL, stack->type);
  uint32_t window_dims = dimension_set(numbers->window_dims);
  for (int d = 0; d < stack->rank; d++) {
    if (set_has(window_dims, d)) continue;
    int source = pairs->in_stack.rank + (pairs->in_stack.rank >= numbers->index_vector_dim);
    int batching = int_list_find(numbers->index_batching, source);
    view_append_from(&pairs->in_stack, stack, d);
    view_append(&pairs->in_indices, stack->dims[d], indices->strides[source]);
    view_append(&pairs->in_operand, stack->dims[d],
                batching < 0 ? 0 : pairs->operand->strides[numbers->operand_batching.at[batching]]);
  }
  pairs->count = view_element_count(&pairs->in_stack);
  pairs->component_stride =
      numbers->index_vector_dim < indices->rank ? indices->strides[numbers->index_vector_dim] : 0;
  view_simplify(&pairs->in_indices);
  view_simplify(&pairs->in_stack);
  view_simplify(&pairs->in_operand);
}

static void pair_runs(window_pairs *pairs, const array_view *stack) {
  const indexing_attributes *numbers = pairs->kernel->numbers;
  const array_view *operand = pairs->operand;
  array_view *ours = &pairs->runs_in_operand, *theirs = &pairs->runs_in_stack;
  view_begin(ours, NULL, stack->type);
  view_begin(theirs, NULL, stack->type);
  uint32_t absent =
      dimension_set(numbers->collapsed_dims) | dimension_set(numbers->operand_batching);
  pairs->fits = true;
  for (int d = 0, next = 0; d < operand->rank; d++) {
    int64_t stacked = set_has(absent, d) ? -1 : numbers->window_dims.at[next++];
    int64_t length = stacked < 0 ? 1 : stack->dims[stacked];
    pairs->last_starts[d] = operand->dims[d] - length;
    pairs->fits &= length <= operand->dims[d];
    if (length == 1) continue;
    view_append(ours, length, operand->strides[d]);
    view_append_from(theirs, stack, stacked);
  }
  pairs->run_length = 1;
  for (; ours->rank && view_last_stride(ours, 0) == pairs->run_length &&
         view_last_stride(theirs, 0) == pairs->run_length;
       theirs->rank--)
    pairs->run_length *= ours->dims[--ours->rank];
  pairs->runs = view_element_count(ours);
}

static void pair_windows(window_pairs *pairs, const array_kernel *kernel, const array_view *operand,
                         const array_view *indices, const array_view *stack) {
  pairs->kernel = (const indexing_kernel *)kernel;
  pairs->operand = operand;
  pairs->size = type_size(operand->type);
  pair_batches(pairs, indices, stack);
  pair_runs(pairs, stack);
}

/* The offsets of a chunk of windows. */
typedef struct placed_windows {
  int64_t in_operand[CHUNK], in_stack[CHUNK];
  bool was_moved[CHUNK]; /* To lie inside the operand. */
} placed_windows;

/* One component of a chunk of index vectors, as s32 or s64. */
typedef struct start_list {
  const void *data;
  int64_t step, last, if_negative, stride;
} start_list;

ALWAYS_INLINE bool add_starts(start_list starts, bool is_long, int64_t count,
                              placed_windows *placed) {
  bool moved_any = false;
  for (int64_t i = 0; i < count; i++) {
    int64_t start = is_long ? ((const int64_t *)starts.data)[i * starts.step]
                            : ((const int32_t *)starts.data)[i * starts.step];
    if (__builtin_expect((uint64_t)start > (uint64_t)starts.last, 0)) {
      start = start < 0 ? starts.if_negative : starts.last;
      placed->was_moved[i] = moved_any = true;
    }
    placed->in_operand[i] += start * starts.stride;
  }
  return moved_any;
}

/* Returns whether any was moved. */
static bool place_windows(const window_pairs *pairs, int64_t first, int64_t count,
                          placed_windows *placed) {
  int_list index_map = pairs->kernel->numbers->index_map;
  view_offsets(&pairs->in_operand, first, count, placed->in_operand);
  view_offsets(&pairs->in_stack, first, count, placed->in_stack);
  memset(placed->was_moved, 0, (size_t)count);
  array_view component;
  view_assign(&component, &pairs->in_indices);
  size_t size = type_size(component.type);
  const tile_kernel *to_s64 = component.type == HLO_S32 ? NULL : pairs->kernel->to_s64;
  bool moved_any = false;
  for (size_t c = 0; c < index_map.count; c++) {
    int64_t read[CHUNK], widened[CHUNK], last = pairs->last_starts[index_map.at[c]];
    start_list starts = {to_s64 ? widened : read, 1, last, component.type == HLO_U64 ? last : 0,
                         pairs->operand->strides[index_map.at[c]]};
    component.data = element_at(pairs->in_indices.data, (int64_t)c * pairs->component_stride, size);
    if (component.rank == 1 && !to_s64) {
      starts.step = component.strides[0];
      starts.data = element_at(component.data, first * starts.step, size);
    } else {
      view_read(&component, first, count, read);
      if (to_s64) to_s64->run(to_s64, widened, read, NULL, NULL, count);
    }
    moved_any |= component.type == HLO_S32 ? add_starts(starts, false, count, placed)
                                           : add_starts(starts, true, count, placed);
  }
  return moved_any;
}

ALWAYS_INLINE void prefetch_run(const char *start, size_t bytes) {
  __builtin_prefetch(start);
  __builtin_prefetch(start + lesser((int64_t)bytes - 1, 64));
}

/* Copies one run for each window. A constant `bytes` makes it a plain move. */
ALWAYS_INLINE void copy_sized_runs(char *to, const int64_t *to_offsets, const char *from,
                                   const int64_t *from_offsets, int64_t count, size_t size,
                                   size_t bytes) {
  for (int64_t i = 0; i < count; i++) {
    if (bytes > 16 && i + PREFETCH_DISTANCE < count)
      prefetch_run(element_at(from, from_offsets[i + PREFETCH_DISTANCE], size), bytes);
    memcpy(element_at(to, to_offsets[i], size), element_at(from, from_offsets[i], size), bytes);
  }
}

static void copy_runs(char *to, const int64_t *to_offsets, const char *from,
                      const int64_t *from_offsets, int64_t count, size_t size, size_t bytes) {
  if (bytes == 4)
    copy_sized_runs(to, to_offsets, from, from_offsets, count, size, 4);
  else if (bytes == 8)
    copy_sized_runs(to, to_offsets, from, from_offsets, count, size, 8);
  else
    copy_sized_runs(to, to_offsets, from, from_offsets, count, size, bytes);
}

/* The commonest case: single elements, placed by a list of one or two s32 or s64 indices each. */
typedef struct element_list {
  const void *indices;
  bool is_long, has_two;
  int64_t index_step, component_step, stack_step, operand_steps[2], lasts[2];
} element_list;

static bool list_elements(const window_pairs *pairs, element_list *list) {
  int_list index_map = pairs->kernel->numbers->index_map;
  const array_view *indices = &pairs->in_indices;
  if (index_map.count < 1 || index_map.count > 2 || pairs->runs * pairs->run_length != 1 ||
      indices->rank > 1 || pairs->in_stack.rank > 1 ||
      pairs->kernel->numbers->operand_batching.count ||
      (indices->type != HLO_S32 && indices->type != HLO_S64))
    return false;
  *list =
      (element_list){indices->data,           indices->type == HLO_S64,
                     index_map.count == 2,    view_last_stride(indices, 0),
                     pairs->component_stride, .stack_step = view_last_stride(&pairs->in_stack, 0)};
  for (size_t c = 0; c < index_map.count; c++) {
    list->operand_steps[c] = pairs->operand->strides[index_map.at[c]];
    list->lasts[c] = pairs->last_starts[index_map.at[c]];
  }
  return true;
}

ALWAYS_INLINE int64_t listed_index(element_list list, bool is_long, int64_t i, int component) {
  int64_t at = i * list.index_step + component * list.component_step;
  return is_long ? ((const int64_t *)list.indices)[at] : ((const int32_t *)list.indices)[at];
}

/* Callers give a constant `size` and `has_two`. */
ALWAYS_INLINE void gather_listed(const window_pairs *pairs, element_list list, size_t size,
                                 bool has_two, int64_t begin, int64_t end) {
  char *to = pairs->in_stack.data, *from = pairs->operand->data;
  for (int64_t i = begin; i < end; i++) {
    int64_t offset =
        clamped(listed_index(list, list.is_long, i, 0), 0, list.lasts[0]) * list.operand_steps[0];
    if (has_two)
      offset +=
          clamped(listed_index(list, list.is_long, i, 1), 0, list.lasts[1]) * list.operand_steps[1];
    memcpy(element_at(to, i * list.stack_step, size), element_at(from, offset, size), size);
  }
}

static void gather_chunks(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const window_pairs *pairs = context;
  size_t size = pairs->size;
  element_list list;
  if ((size == 4 || size == 8) && list_elements(pairs, &list)) {
    if (size == 4 && list.has_two)
      gather_listed(pairs, list, 4, true, begin, end);
    else if (size == 4)
      gather_listed(pairs, list, 4, false, begin, end);
    else if (list.has_two)
      gather_listed(pairs, list, 8, true, begin, end);
    else
      gather_listed(pairs, list, 8, false, begin, end);
    return;
  }
  placed_windows placed;
  for (int64_t first = begin; first < end; first += CHUNK) {
    int64_t count = lesser(CHUNK, end - first);
    place_windows(pairs, first, count, &placed);
    for (int64_t run = 0; run < pairs->runs; run++)
      copy_runs(element_at(pairs->in_stack.data, view_offset(&pairs->runs_in_stack, run), size),
                placed.in_stack,
                element_at(pairs->operand->data, view_offset(&pairs->runs_in_operand, run), size),
                placed.in_operand, count, size, (size_t)pairs->run_length * size);
  }
}

static int64_t window_cost(const window_pairs *pairs) {
  return 20 + cost_of(pairs->runs, 10 + 2 * pairs->run_length);
}

static void run_gather(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  if (view_element_count(call->results) == 0) return;
  window_pairs pairs;
  pair_windows(&pairs, self, &call->operands[0], &call->operands[1], call->results);
  if (!pairs.fits)
    kernel_fill(context, call->results, NULL);
  else
    parallel_for(context->run, context->threads, pairs.count, window_cost(&pairs), gather_chunks,
                 &pairs);
}

typedef struct scatter_job {
  window_pairs pairs;
  int64_t first, end;  /* Windows. */
  int64_t part_length; /* A part of the operand belongs to one thread. */
} scatter_job;

ALWAYS_INLINE void combine_element(const tile_kernel *combine, hlo_type sum_type, void *to,
                                   const void *from, size_t size) {
  if (sum_type == HLO_F32)
    *(float *)to += *(const float *)from;
  else if (sum_type == HLO_S32)
    *(uint32_t *)to += *(const uint32_t *)from;
  else if (sum_type == HLO_F64)
    *(double *)to += *(const double *)from;
  else if (sum_type == HLO_S64)
    *(uint64_t *)to += *(const uint64_t *)from;
  else if (combine)
    combine->run(combine, to, to, from, NULL, 1);
  else
    copy_element(to, from, size);
}

ALWAYS_INLINE void scatter_listed_by(const window_pairs *pairs, element_list list, char *to,
                                     hlo_type sum_type, bool is_long, bool has_two, int64_t begin,
                                     int64_t end) {
  const tile_kernel *combine = pairs->kernel->combine;
  size_t size = pairs->size;
  const char *from = pairs->in_stack.data;
  int64_t unit = (int64_t)size, from_step = list.stack_step * unit;
  int64_t first_step = list.operand_steps[0] * unit, second_step = list.operand_steps[1] * unit;
  for (int64_t i = begin; i < end; i++) {
    int64_t first = listed_index(list, is_long, i, 0),
            second = has_two ? listed_index(list, is_long, i, 1) : 0;
    if ((uint64_t)first <= (uint64_t)list.lasts[0] && (uint64_t)second <= (uint64_t)list.lasts[1])
      combine_element(combine, sum_type, to + first * first_step + second * second_step,
                      from + i * from_step, size);
  }
}

/* Constant arguments give the commonest cases loops of their own. */
ALWAYS_INLINE void scatter_listed_as(const window_pairs *pairs, element_list list, char *to,
                                     hlo_type sum_type, bool is_long, int64_t begin, int64_t end) {
  if (list.has_two)
    scatter_listed_by(pairs, list, to, sum_type, is_long, true, begin, end);
  else
    scatter_listed_by(pairs, list, to, sum_type, is_long, false, begin, end);
}

/* Whether a > b. */
ALWAYS_INLINE bool is_above(hlo_type type, const void *a, const void *b) {
  return type == HLO_F32   ? *(const float *)a > *(const float *)b
         : type == HLO_F64 ? *(const double *)a > *(const double *)b
         : type == HLO_S32 ? *(const int32_t *)a > *(const int32_t *)b
                           : *(const int64_t *)a > *(const int64_t *)b;
}

/* For a maximum or a minimum. Only equal floats and NaNs need the kernel. */
ALWAYS_INLINE void scatter_extremes_of(const window_pairs *pairs, element_list list, char *to,
                                       hlo_type type, int64_t begin, int64_t end) {
  const tile_kernel *combine = pairs->kernel->combine;
  bool keeps_greater = pairs->kernel->order > 0, is_float = type == HLO_F32 || type == HLO_F64;
  size_t size = type == HLO_F32 || type == HLO_S32 ? 4 : 8;
  const char *from = pairs->in_stack.data;
  for (int64_t i = begin; i < end; i++) {
    int64_t index = listed_index(list, list.is_long, i, 0);
    if ((uint64_t)index > (uint64_t)list.lasts[0]) continue;
    char *held = element_at(to, index * list.operand_steps[0], size);
    const char *next = element_at(from, i * list.stack_step, size), *both[] = {held, next};
    bool rises = is_above(type, next, held);
    if (is_float && rises == is_above(type, held, next))
      combine->run(combine, held, held, next, NULL, 1);
    else
      memmove(held, both[rises == keeps_greater], size);
  }
}

static bool scatter_extremes(const window_pairs *pairs, element_list list, char *to, int64_t begin,
                             int64_t end) {
  switch (pairs->kernel->order && !list.has_two ? pairs->operand->type : HLO_NO_TYPE) {
  case HLO_F32: scatter_extremes_of(pairs, list, to, HLO_F32, begin, end); return true;
  case HLO_F64: scatter_extremes_of(pairs, list, to, HLO_F64, begin, end); return true;
  case HLO_S32: scatter_extremes_of(pairs, list, to, HLO_S32, begin, end); return true;
  case HLO_S64: scatter_extremes_of(pairs, list, to, HLO_S64, begin, end); return true;
  default: return false;
  }
}

static void scatter_listed(const window_pairs *pairs, element_list list, char *to, int64_t begin,
                           int64_t end) {
  hlo_type sum_type = pairs->kernel->sum_type;
  if (sum_type == HLO_F32 && !list.is_long)
    scatter_listed_as(pairs, list, to, HLO_F32, false, begin, end);
  else if (sum_type == HLO_S32 && !list.is_long)
    scatter_listed_as(pairs, list, to, HLO_S32, false, begin, end);
  else if (sum_type == HLO_F64 && !list.is_long)
    scatter_listed_as(pairs, list, to, HLO_F64, false, begin, end);
  else if (!scatter_extremes(pairs, list, to, begin, end))
    scatter_listed_as(pairs, list, to, sum_type, list.is_long, begin, end);
}

/* For runs that are too short to repay a call. */
ALWAYS_INLINE void add_short_runs(hlo_type sum_type, size_t size, int64_t length, char *to,
                                  const int64_t *to_offsets, const char *from,
                                  const int64_t *from_offsets, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    for (int64_t j = 0; j < length; j++)
      combine_element(NULL, sum_type, element_at(to, to_offsets[i] + j, size),
                      element_at(from, from_offsets[i] + j, size), size);
}

static void combine_runs(const window_pairs *pairs, char *to, const int64_t *to_offsets,
                         const char *from, const int64_t *from_offsets, int64_t count) {
  const tile_kernel *combine = pairs->kernel->combine;
  hlo_type sum_type = pairs->kernel->sum_type;
  int64_t length = pairs->run_length;
  size_t size = pairs->size, bytes = (size_t)length * size;
  if (!combine)
    copy_runs(to, to_offsets, from, from_offsets, count, size, bytes);
  else if (sum_type == HLO_F32 && length == 1)
    add_short_runs(HLO_F32, 4, 1, to, to_offsets, from, from_offsets, count);
  else if (sum_type == HLO_F32 && length < SHORT_RUN)
    add_short_runs(HLO_F32, 4, length, to, to_offsets, from, from_offsets, count);
  else if (sum_type == HLO_F64 && length < SHORT_RUN)
    add_short_runs(HLO_F64, 8, length, to, to_offsets, from, from_offsets, count);
  else if (sum_type == HLO_S32 && length < SHORT_RUN)
    add_short_runs(HLO_S32, 4, length, to, to_offsets, from, from_offsets, count);
  else if (length == 1)
    for (int64_t i = 0; i < count; i++)
      combine_element(combine, sum_type, element_at(to, to_offsets[i], size),
                      element_at(from, from_offsets[i], size), size);
  else
    for (int64_t i = 0; i < count; i++) {
      int64_t ahead = lesser(i + PREFETCH_DISTANCE, count - 1);
      prefetch_run(element_at(to, to_offsets[ahead], size), bytes);
      prefetch_run(element_at(from, from_offsets[ahead], size), bytes);
      char *target = element_at(to, to_offsets[i], size);
      combine->run(combine, target, target, element_at(from, from_offsets[i], size), NULL, length);
    }
}

/* Whether two windows are either apart or the same. */
static bool windows_are_aligned(const window_pairs *pairs) {
  int_list index_map = pairs->kernel->numbers->index_map;
  for (size_t c = 0; c < index_map.count; c++) {
    int64_t d = index_map.at[c], last = pairs->last_starts[d];
    if (last != 0 && last != pairs->operand->dims[d] - 1) return false;
  }
  return true;
}

/* Keeps those that were not moved and start in low..high, and returns their count. */
static int64_t keep_windows(placed_windows *placed, int64_t count, int64_t low, int64_t high) {
  int64_t kept = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t target = placed->in_operand[kept] = placed->in_operand[i];
    placed->in_stack[kept] = placed->in_stack[i];
    kept += !placed->was_moved[i] & (target >= low) & (target < high);
  }
  return kept;
}

/* Applies, in order, the windows that start in the parts begin..end of the operand. */
static void scatter_parts(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const scatter_job *job = context;
  const window_pairs *pairs = &job->pairs;
  element_list list;
  if (list_elements(pairs, &list)) { /* Single elements are never cut into parts. */
    scatter_listed(pairs, list, pairs->operand->data, job->first, job->end);
    return;
  }
  int64_t low = begin * job->part_length, high = end * job->part_length;
  bool is_whole = low == 0 && high >= view_element_count(pairs->operand);
  bool any_order = windows_are_aligned(pairs) || pairs->runs == 1;
  placed_windows placed;
  for (int64_t first = job->first; first < job->end; first += CHUNK) {
    int64_t kept = lesser(CHUNK, job->end - first);
    if (place_windows(pairs, first, kept, &placed) || !is_whole)
      kept = keep_windows(&placed, kept, low, high);
    for (int64_t i = 0, step = any_order ? kept : 1; i < kept; i += step)
      for (int64_t run = 0; run < pairs->runs; run++)
        combine_runs(
            pairs,
            element_at(pairs->operand->data, view_offset(&pairs->runs_in_operand, run),
                       pairs->size),
            placed.in_operand + i,
            element_at(pairs->in_stack.data, view_offset(&pairs->runs_in_stack, run), pairs->size),
            placed.in_stack + i, step);
  }
}

typedef struct tally_job {
  const window_pairs *pairs;
  element_list list;
  char *tallies;
  int64_t stride;
} tally_job;

static void add_to_tally(void *context, int worker, int64_t begin, int64_t end) {
  const tally_job *job = context;
  char *tally = element_at(job->tallies, worker * job->stride, job->pairs->size);
  scatter_listed(job->pairs, job->list, tally, begin, end);
}

/* Integers add up alike in any order, so each thread may keep a small histogram of its own. */
static bool run_tallies(const kernel_context *context, const window_pairs *pairs) {
  hlo_type type = pairs->kernel->sum_type;
  int64_t bins = view_element_count(pairs->operand);
  tally_job job = {pairs, .stride = round_up(bins, TALLY_GRAIN)};
  if ((type != HLO_S32 && type != HLO_S64) || context->threads == 1 ||
      job.stride > pairs->count / context->threads / ELEMENTS_PER_BIN ||
      !list_elements(pairs, &job.list))
    return false;
  job.tallies = kernel_temporary(context, context->threads * job.stride, pairs->size);
  memset(job.tallies, 0, (size_t)(context->threads * job.stride) * pairs->size);
  parallel_for(context->run, context->threads, pairs->count, window_cost(pairs), add_to_tally,
               &job);
  tile_reducer_for(context->isa, OP_ADD, type)
      ->columns(pairs->operand->data, job.tallies, context->threads, bins, job.stride);
  return true;
}

static void run_scatter(const array_kernel *self, const kernel_context *context,
                        const kernel_call *call) {
  const array_view *result = call->results;
  if (result->data != call->operands[0].data) kernel_copy(context, result, &call->operands[0]);
  array_view updates;
  view_assign(&updates, &call->operands[2]);
  if (view_element_count(&updates) == 0) return;
  scatter_job job;
  window_pairs *pairs = &job.pairs;
  pair_windows(pairs, self, result, &call->operands[1], &updates);
  if (!pairs->fits || run_tallies(context, pairs)) return;
  if (pairs->runs >= 8 && pairs->run_length == 1 && !view_is_dense(&updates)) {
    kernel_make_dense(context, &updates);
    pair_windows(pairs, self, result, &call->operands[1], &updates);
  }
  /* Every thread reads all the indices, which only wide windows repay. */
  int64_t cost = window_cost(pairs),
          parts = cost >= 60 && windows_are_aligned(pairs) ? context->threads : 1;
  int64_t step = greater(1, WORK_BETWEEN_POLLS / cost);
  job.part_length = divide_up(view_element_count(result), parts);
  for (job.first = 0; job.first < pairs->count; job.first = job.end) {
    job.end = lesser(job.first + step, pairs->count);
    parallel_for(context->run, context->threads, parts, (job.end - job.first) * cost / parts,
                 scatter_parts, &job);
  }
}

static indexing_kernel *prepare_indexing(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                         array_kernel kernel) {
  hlo_type type = operand_shape(op, 1)->type;
  indexing_kernel made = {kernel, .numbers = &op->indexing};
  if (type_size(type) < 8) made.to_s64 = tile_prepare_convert(memory, isa, type, HLO_S64);
  return arena_copy(memory, &made, 1, sizeof made);
}

const array_kernel *prepare_gather_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  return &prepare_indexing(memory, isa, op, (array_kernel){.kind = "gather", run_gather})->kernel;
}

const array_kernel *prepare_scatter_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  const hlo_computation *callee = op->callees[0];
  if (op->operand_count != 3) return NULL;
  hlo_type type = op->shape->type;
  const hlo_op *binary = computation_as_binary_op(callee);
  if ((!binary && callee->root != callee->parameters[1]) || operand_shape(op, 0)->type != type ||
      operand_shape(op, 2)->type != type || callee->parameters[0]->shape->type != type)
    return NULL;
  indexing_kernel *made = prepare_indexing(
      memory, isa, op, (array_kernel){"scatter", run_scatter, .works_in_place = true});
  if (binary) made->combine = tile_prepare(memory, isa, binary, 0);
  if (binary && binary->opcode == OP_ADD) made->sum_type = type;
  if (binary) made->order = (binary->opcode == OP_MAXIMUM) - (binary->opcode == OP_MINIMUM);
  return &made->kernel;
}
