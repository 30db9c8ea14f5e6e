/* Top-k. A line is cut into blocks, and the k-th best of their best elements is a bar that k
 * elements reach. Only the few elements that reach it are sorted. */
#include "interp/fast/kernels/ordering.h"

#include <math.h>

enum { LEAST_BLOCK = 16, SORTED_BLOCKS = 16, FEW_BLOCKS = 100, MOST_PIECES = 16, CHUNK = 256 };

typedef struct topk_kernel {
  array_kernel kernel;
  key_order order;
  const tile_kernel *convert; /* Or NULL. */
  const tile_reducer *best;
} topk_kernel;

typedef struct topk_job {
  const topk_kernel *topk;
  const kernel_call *call;
  run_context *run;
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
  uint64_t bar; /* No greater key can be among the best. */
  task_watch *watch;
} candidates;

static uint64_t whole_key(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

/* Leaves the best k in order. Those that tie stay in the order of their positions. */
static void keep_best(const topk_job *job, candidates *found) {
  int word_count = key_word_count(job->topk->order);
  for (int64_t i = 0; i < found->count; i++) found->items[i] = sort_item(found->words[i], i);
  sort_items((sort_space){found->items, found->spare, found->words + job->capacity, job->capacity,
                          word_count - 1, found->watch},
             found->count);
  found->count = job->k;
  if (found->watch->must_stop) return;
  for (int w = 0; w <= word_count; w++) {
    uint32_t *array = w < word_count ? found->words + w * job->capacity : found->positions;
    copy_in_order(found->spare, 1, array, 1, sizeof *array, found->items, job->k);
    memcpy(array, found->spare, (size_t)job->k * sizeof *array);
  }
}

/* Keeps the best k. What comes later must beat the last of them, not just tie with it. */
static void raise_bar(const topk_job *job, candidates *found) {
  keep_best(job, found);
  const uint32_t *last = found->words + job->k - 1;
  uint64_t key = whole_key(*last, key_word_count(job->topk->order) == 2 ? last[job->capacity] : 0);
  found->bar = key - (key > 0);
}

/* Adds the elements first..end that reach the bar. */
static void collect(const topk_job *job, const void *line, int64_t first, int64_t end,
                    candidates *found) {
  key_order order = job->topk->order;
  bool is_long = key_word_count(order) == 2;
  for (; first < end; first += CHUNK) {
    int64_t length = lesser(CHUNK, end - first);
    if (task_must_stop(found->watch, length)) return;
    uint32_t high[CHUNK], low[CHUNK];
    key_words(order, element_at(line, first, type_size(order.type)), length, high, low);
    for (int64_t i = 0; i < length; i++) {
      if (whole_key(high[i], is_long ? low[i] : 0) > found->bar) continue;
      if (found->count == job->capacity) raise_bar(job, found);
      found->words[found->count] = high[i];
      if (is_long) found->words[job->capacity + found->count] = low[i];
      found->positions[found->count++] = (uint32_t)(first + i);
    }
  }
}

static bool is_nan(hlo_type type, const void *values, int64_t index) {
  return (type == HLO_F32 && isnan(((const float *)values)[index])) ||
         (type == HLO_F64 && isnan(((const double *)values)[index]));
}

/* Stores the first word of each block's best. A NaN hides that, and makes the word 0. Returns how
 * many are hidden. */
static int64_t rate_blocks(const topk_job *job, const void *values, int64_t blocks, int64_t block,
                           uint32_t *words) {
  key_order order = job->topk->order;
  int64_t hidden = 0;
  for (int64_t first = 0; first < blocks; first += CHUNK) {
    int64_t count = lesser(CHUNK, blocks - first);
    _Alignas(8) char bests[CHUNK * sizeof(uint64_t)];
    uint32_t low[CHUNK];
    job->topk->best->rows(bests, element_at(values, first * block, type_size(order.type)), count,
                          block, block);
    key_words(order, bests, count, words + first, low);
    for (int64_t b = 0; b < count; b++)
      if (is_nan(order.type, bests, b)) words[first + b] = 0, hidden++;
  }
  return hidden;
}

/* Collects from the blocks that reach the bar. A long one is rated again in pieces. */
static void search_blocks(const topk_job *job, const void *line, int64_t first, int64_t blocks,
                          int64_t block, const uint32_t *words, candidates *found) {
  for (int64_t b = 0; b < blocks; b++, first += block) {
    if (whole_key(words[b], 0) > found->bar) continue;
    if (block <= 2 * LEAST_BLOCK) {
      collect(job, line, first, first + block, found);
      continue;
    }
    int64_t pieces = lesser(MOST_PIECES, block / LEAST_BLOCK);
    uint32_t piece_words[MOST_PIECES];
    rate_blocks(job, element_at(line, first, type_size(job->keys.type)), pieces, block / pieces,
                piece_words);
    search_blocks(job, line, first, pieces, block / pieces, piece_words, found);
  }
}

/* The greatest first word among k elements from `first` on. */
static uint32_t worst_word(const topk_job *job, const void *line, int64_t first) {
  uint32_t worst = 0, high[CHUNK], low[CHUNK];
  for (int64_t end = first + job->k; first < end; first += CHUNK) {
    int64_t length = lesser(CHUNK, end - first);
    key_words(job->topk->order, element_at(line, first, type_size(job->keys.type)), length, high,
              low);
    for (int64_t i = 0; i < length; i++) worst = (uint32_t)greater(worst, high[i]);
  }
  return worst;
}

/* Groups of a constant length become vector code. */
static int64_t count_at_most(const uint32_t *words, int64_t count, uint32_t limit) {
  uint32_t lanes[4] = {0};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    for (int j = 0; j < 4; j++) lanes[j] += words[i + j] <= limit;
  int64_t total = lanes[0] + lanes[1] + lanes[2] + lanes[3];
  for (; i < count; i++) total += words[i] <= limit;
  return total;
}

/* So few items are sorted without spare memory or a watch. */
static uint32_t nth_word(const uint32_t *words, int64_t count, int64_t n) {
  uint64_t items[SORTED_BLOCKS];
  for (int64_t i = 0; i < count; i++) items[i] = sort_item(words[i], i);
  sort_items((sort_space){.items = items}, count);
  return item_word(items[n]);
}

/* Rates the blocks, and bisects for a first word that k elements reach. It starts from k neighbours
 * in the best block, which in a sorted or a smooth line are better than k blocks can be. */
static uint32_t find_bar(const topk_job *job, const void *line, uint32_t *words) {
  int64_t needed = job->k + rate_blocks(job, line, job->blocks, job->block, words), best = 0;
  if (job->blocks <= SORTED_BLOCKS && needed <= job->blocks)
    return nth_word(words, job->blocks, needed - 1);
  uint32_t low = UINT32_MAX;
  for (int64_t b = 0; b < job->blocks; b++)
    if (words[b] < low) low = words[best = b];
  uint32_t high = worst_word(job, line, greater((best + 1) * job->block - job->k, 0));
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    int64_t reached = count_at_most(words, job->blocks, middle);
    if (reached >= needed && reached <= needed + job->k / 8) return middle;
    if (reached > needed)
      high = middle;
    else
      low = middle + 1;
  }
  return high;
}

static void select_lines(void *context, int worker, int64_t begin, int64_t end) {
  const topk_job *job = context;
  const array_view *input = job->call->operands, *results = job->call->results;
  int axis = input->rank - 1;
  task_watch watch = {job->run, .worker = worker};
  candidates found = {.items = (uint64_t *)element_at(job->memory, worker, job->worker_bytes),
                      .watch = &watch};
  found.spare = found.items + job->capacity;
  found.positions = (uint32_t *)(found.spare + job->capacity);
  found.words = found.positions + job->capacity;
  uint32_t *block_words = found.words + key_word_count(job->topk->order) * job->capacity;
  for (int64_t line = begin; line < end; line++) {
    const void *keys = view_line(&job->keys, axis, line);
    found.bar = whole_key(job->blocks ? find_bar(job, keys, block_words) : UINT32_MAX, UINT32_MAX);
    found.count = 0;
    search_blocks(job, keys, 0, job->blocks, job->block, block_words, &found);
    collect(job, keys, job->blocks * job->block, job->length, &found);
    keep_best(job, &found);
    if (watch.must_stop) return;
    memcpy(view_line(&results[1], axis, line), found.positions, (size_t)job->k * sizeof(int32_t));
    for (int64_t i = 0; i < job->k; i++) found.items[i] = found.positions[i];
    copy_in_order(view_line(results, axis, line), 1, view_line(input, axis, line),
                  input->strides[axis], type_size(input->type), found.items, job->k);
  }
}

/* Zeros follow the elements of a line that is shorter than k. */
static void fill_past_end(const kernel_context *context, const array_view *results,
                          int64_t length) {
  int64_t k = results->dims[results->rank - 1];
  int32_t *positions = results[1].data;
  kernel_fill(context, results, NULL);
  for (int64_t i = 0, count = view_element_count(results); i < count; i++)
    positions[i] = (int32_t)greater(i % k, length);
}

static void run_topk(const array_kernel *self, const kernel_context *context,
                     const kernel_call *call) {
  const topk_kernel *topk = (const topk_kernel *)self;
  int64_t count = view_element_count(call->results);
  if (count == 0) return;
  int axis = call->results->rank - 1;
  int64_t length = call->operands->dims[axis], k = call->results->dims[axis];
  if (length < k) fill_past_end(context, call->results, length);
  if (length == 0) return;
  topk_job job = {topk, call, context->run, call->operands[0], length, .k = lesser(k, length)};
  kernel_retype(context, &job.keys, topk->order.type, topk->convert);
  if (job.keys.strides[axis] != 1) kernel_make_dense(context, &job.keys);
  /* With a few blocks for each result, little more than k elements reach the bar. */
  if (2 * job.k <= job.length / LEAST_BLOCK) job.block = LEAST_BLOCK;
  while (job.block && job.length / (2 * job.block) >= greater(3 * job.k, FEW_BLOCKS))
    job.block *= 2;
  job.blocks = job.block ? job.length / job.block : 0;
  job.capacity = job.blocks ? job.k + job.k / 2 + 8 : job.length;
  job.worker_bytes =
      (size_t)round_up(job.capacity * (20 + 4 * key_word_count(topk->order)) + 4 * job.blocks, 64);
  int64_t lines = count / k;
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
