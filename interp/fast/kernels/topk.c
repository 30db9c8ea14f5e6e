/* Top-k. A line is cut into blocks, and the k-th best of their best elements is a bar that k
 * elements reach. Only the few elements that reach it are sorted. */
#include "interp/fast/kernels/ordering.h"

#include <math.h>

enum { LEAST_BLOCK = 16, CHUNK = 256 };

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
  int64_t length, k, block, blocks, capacity; /* There may be no blocks. */
  char *memory;
  size_t worker_bytes;
} topk_job;

/* The elements of a line that may be among the best. An item's index is into these arrays. */
typedef struct candidates {
  uint64_t *items, *spare;
  uint32_t *words, *positions; /* Words are `capacity` apart. */
  int64_t count;
} candidates;

/* Leaves the best k in order. Those that tie stay in the order of their positions. */
static void keep_best(const topk_job *job, candidates *found) {
  int word_count = key_word_count(job->topk->order);
  for (int64_t i = 0; i < found->count; i++) found->items[i] = sort_item(found->words[i], i);
  sort_items((sort_space){found->items, found->spare, found->words + job->capacity, job->capacity,
                          word_count - 1},
             found->count);
  found->count = job->k;
  for (int w = 0; w <= word_count; w++) {
    uint32_t *array = w < word_count ? found->words + w * job->capacity : found->positions;
    copy_in_order(found->spare, 1, array, 1, sizeof *array, found->items, job->k);
    memcpy(array, found->spare, (size_t)job->k * sizeof *array);
  }
}

/* Adds the elements first..end whose first word is at most `bar`. */
static void collect(const topk_job *job, const void *line, int64_t first, int64_t end, uint32_t bar,
                    candidates *found) {
  key_order order = job->topk->order;
  for (; first < end; first += CHUNK) {
    int64_t length = lesser(CHUNK, end - first);
    if (found->count + length > job->capacity) keep_best(job, found);
    uint32_t words[2 * CHUNK];
    key_words(order, element_at(line, first, type_size(order.type)), length, words, words + CHUNK);
    for (int64_t i = 0; i < length; i++) {
      if (words[i] > bar) continue;
      for (int w = 0; w < key_word_count(order); w++)
        found->words[w * job->capacity + found->count] = words[w * CHUNK + i];
      found->positions[found->count++] = (uint32_t)(first + i);
    }
  }
}

static bool is_nan(hlo_type type, const void *values, int64_t index) {
  return (type == HLO_F32 && isnan(((const float *)values)[index])) ||
         (type == HLO_F64 && isnan(((const double *)values)[index]));
}

/* Stores the first word of each block's best, and returns the k-th of them. */
static uint32_t find_bar(const topk_job *job, const void *line, const candidates *space,
                         uint32_t *words) {
  key_order order = job->topk->order;
  void *bests = space->spare;
  job->topk->best->rows(bests, line, job->blocks, job->block, job->block);
  key_words(order, bests, job->blocks, words, space->words);
  for (int64_t b = 0; b < job->blocks; b++) {
    bool is_unknown = is_nan(order.type, bests, b); /* A NaN hides the block's best. */
    space->items[b] = sort_item(is_unknown ? UINT32_MAX : words[b], b);
    if (is_unknown) words[b] = 0;
  }
  sort_items((sort_space){.items = space->items, space->spare}, job->blocks);
  return item_word(space->items[job->k - 1]);
}

static void select_lines(void *context, int worker, int64_t begin, int64_t end) {
  const topk_job *job = context;
  const array_view *input = job->call->operands, *results = job->call->results;
  int axis = input->rank - 1;
  candidates found = {.items = (uint64_t *)element_at(job->memory, worker, job->worker_bytes)};
  found.spare = found.items + job->capacity;
  found.positions = (uint32_t *)(found.spare + job->capacity);
  found.words = found.positions + job->capacity;
  uint32_t *block_words = found.words + key_word_count(job->topk->order) * job->capacity;
  for (int64_t line = begin; line < end; line++) {
    const void *keys = view_line(&job->keys, axis, line);
    uint32_t bar = job->blocks ? find_bar(job, keys, &found, block_words) : UINT32_MAX;
    found.count = 0;
    for (int64_t b = 0; b < job->blocks; b++)
      if (block_words[b] <= bar)
        collect(job, keys, b * job->block, (b + 1) * job->block, bar, &found);
    collect(job, keys, job->blocks * job->block, job->length, bar, &found);
    keep_best(job, &found);
    memcpy((int32_t *)results[1].data + line * job->k, found.positions,
           (size_t)job->k * sizeof(int32_t));
    for (int64_t i = 0; i < job->k; i++) found.items[i] = found.positions[i];
    copy_in_order(view_line(results, axis, line), 1, view_line(input, axis, line),
                  input->strides[axis], type_size(input->type), found.items, job->k);
  }
}

static void run_topk(const array_kernel *self, const kernel_context *context,
                     const kernel_call *call) {
  const topk_kernel *topk = (const topk_kernel *)self;
  int64_t count = view_element_count(call->results);
  if (count == 0) return;
  int axis = call->results->rank - 1;
  topk_job job = {topk, call, call->operands[0], call->operands->dims[axis],
                  .k = call->results->dims[axis]};
  kernel_retype(context, &job.keys, topk->order.type, topk->convert);
  if (job.keys.strides[axis] != 1) kernel_make_dense(context, &job.keys);
  /* This balances sorting the blocks against looking into k of them. */
  for (int64_t block = LEAST_BLOCK; job.k * greater(2, block / 16) <= job.length / block;
       block *= 2)
    job.block = block, job.blocks = job.length / block;
  job.capacity = job.blocks ? greater(job.blocks, 2 * job.k + CHUNK) : job.length;
  job.worker_bytes =
      (size_t)round_up(job.capacity * (20 + 4 * key_word_count(topk->order)) + 4 * job.blocks, 64);
  int64_t lines = count / job.k;
  int threads = (int)lesser(context->threads, lines);
  job.memory = kernel_temporary(context, threads, job.worker_bytes);
  parallel_for(context->run, threads, lines, 500 + (job.blocks ? 5 : 100) * job.length,
               select_lines, &job);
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
