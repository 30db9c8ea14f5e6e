/* Top-k. A line is cut into blocks, and the k-th best of their best elements is a bar that k elements
 * reach. Only the few elements that reach it are sorted. */
#include "interp/fast/kernels/ordering.h"

#include <math.h>

typedef struct topk_kernel {
  array_kernel kernel;
  key_order order;
  const tile_kernel *convert; /* Or NULL. */
  const tile_reducer *best;
} topk_kernel;

typedef struct topk_job {
  const topk_kernel *topk;
  const kernel_call *call;
  array_view keys;
  sort_space spaces;
  int64_t k, block; /* A block of 0 sorts whole lines. */
} topk_job;

enum { LEAST_BLOCK = 16 };

/* Adds the elements first..end whose first word is at most `bar` to the items; returns their count. */
static int64_t collect(const topk_job *job, sort_space space, const void *line, int64_t first,
                       int64_t end, uint32_t bar, int64_t count) {
  key_order order = job->topk->order;
  key_words(order, element_at(line, first, type_size(order.type)), end - first, space.words + first,
            space.length);
  for (int64_t i = first; i < end; i++) {
    space.items[count] = sort_item(space.words[i], i);
    count += space.words[i] <= bar;
  }
  return count;
}

static bool is_nan(hlo_type type, const void *values, int64_t index) {
  return (type == HLO_F32 && isnan(((const float *)values)[index])) ||
         (type == HLO_F64 && isnan(((const double *)values)[index]));
}

static int64_t collect_likely(const topk_job *job, sort_space space, const void *line) {
  key_order order = job->topk->order;
  int64_t block = job->block, blocks = space.length / block;
  /* The spare items have room for these beyond what sorting the blocks takes. */
  void *bests = space.spare + blocks;
  uint32_t *words = (uint32_t *)(space.spare + 2 * blocks);
  job->topk->best->rows(bests, line, blocks, block, block);
  key_words(order, bests, blocks, words, blocks);
  for (int64_t b = 0; b < blocks; b++) {
    bool is_unknown = is_nan(order.type, bests, b); /* A NaN hides the block's best. */
    space.items[b] = sort_item(is_unknown ? UINT32_MAX : words[b], b);
    if (is_unknown) words[b] = 0;
  }
  sort_space first_word = space;
  first_word.word_count = 1;
  sort_items(first_word, blocks);
  uint32_t bar = item_word(space.items[job->k - 1]);
  int64_t count = 0;
  for (int64_t b = 0; b < blocks; b++)
    if (words[b] <= bar) count = collect(job, space, line, b * block, (b + 1) * block, bar, count);
  return collect(job, space, line, blocks * block, space.length, bar, count);
}

static void select_lines(void *context, int worker, int64_t begin, int64_t end) {
  const topk_job *job = context;
  const array_view *input = job->call->operands, *results = job->call->results;
  sort_space space = sort_space_of(job->spaces, worker);
  int axis = input->rank - 1;
  for (int64_t line = begin; line < end; line++) {
    const void *keys = view_line(&job->keys, axis, line);
    sort_items(space, job->block ? collect_likely(job, space, keys)
                                 : collect(job, space, keys, 0, space.length, UINT32_MAX, 0));
    copy_in_order(view_line(results, axis, line), 1, view_line(input, axis, line),
                  input->strides[axis], type_size(input->type), space.items, job->k);
    int32_t *indices = (int32_t *)results[1].data + line * job->k;
    for (int64_t i = 0; i < job->k; i++) indices[i] = (int32_t)item_index(space.items[i]);
  }
}

static void run_topk(const array_kernel *self, const kernel_context *context,
                     const kernel_call *call) {
  const topk_kernel *topk = (const topk_kernel *)self;
  int64_t count = view_element_count(call->results);
  if (count == 0) return;
  int axis = call->results->rank - 1, threads;
  topk_job job = {topk, call, call->operands[0], .k = call->results->dims[axis]};
  int64_t length = job.keys.dims[axis], lines = count / job.k;
  kernel_retype(context, &job.keys, topk->order.type, topk->convert);
  if (job.keys.strides[axis] != 1) kernel_make_dense(context, &job.keys);
  /* This balances sorting the blocks against looking into k of them. */
  for (int64_t block = LEAST_BLOCK; block * job.k * greatest(2, block / 8) <= length; block *= 2)
    job.block = block;
  job.spaces = sort_spaces_new(context, lines, length, key_word_count(topk->order), &threads);
  parallel_for(context->run, threads, lines, 500 + (job.block ? 5 : 100) * length, select_lines, &job);
}

const array_kernel *prepare_topk_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  const hlo_shape *input = operand_shape(op, 0);
  if (!type_is(input->type, KINDS_REAL) || op->shape->elements[1]->type != HLO_S32 ||
      input->dims[input->rank - 1] > INT32_MAX)
    return NULL;
  bool largest = op->opcode != OP_TOPK || op->topk.largest;
  hlo_type type = key_type(input->type);
  topk_kernel topk = {{.kind = "topk", run_topk},
                      {type, true, largest},
                      convert_unless_equal(memory, isa, input->type, type),
                      tile_reducer_for(isa, largest ? OP_MAXIMUM : OP_MINIMUM, type)};
  return arena_copy(memory, &topk, 1, sizeof topk);
}
