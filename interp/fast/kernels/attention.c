/* Queries that share their keys and values make a head. With many queries, a task is a block of
 * them, and a worker packs the keys and values of the head that it is in. With few, the keys and
 * values are read in place, and threads share them in chunks. */
#include "interp/fast/kernels/attention.h"

#include "interp/fast/kernels/families.h"
#include "interp/fast/kernels/product.h"

#include <math.h>

enum {
  FEW_QUERIES = 8,
  KEYS_IN_CACHE = 2 * WEIGHT_PANEL, /* What a block's strips pass over in turn. */
  KEY_CHUNK = 4 * WEIGHT_PANEL,
  MOST_HELD_SCORES = 1 << 18, /* With few queries, over as many heads as fit. */
  LEAST_SKIPPED_KEYS = 64,
  COST_OF_A_SCORE = 10,
};

typedef struct attention_kernel {
  array_kernel kernel;
  score_program program;
  int operand_count;
  const tile_kernel *to_result; /* Or NULL. */
} attention_kernel;

/* The memory of one worker. All but `registers` is for many queries. */
typedef struct attention_worker {
  char *registers;
  float *keys, *values, *queries, *scores, *mixed;
  int64_t head; /* Whose keys and values it holds. */
  bool values_are_finite;
  float largest_key; /* If the program needs bounds. */
} attention_worker;

typedef struct attention_job {
  const attention_kernel *kernel;
  const kernel_context *context;
  const product_kernels *products;
  score_rows rows;
  row_layout result;
  weight_codec query_codec;
  weights keys, values;
  int64_t heads, queries, block_length, blocks;
  attention_worker *workers;
  key_range *ranges; /* Or NULL: by block, for one head or for each. */
  bool ranges_vary;
  /* With few queries: the heads in hand, and their rows. */
  int64_t first_head, held_heads, chunks;
  float *held_queries, *held_scores, *held_sums;
} attention_job;

static query_block block_at(const attention_job *job, int64_t task) {
  int64_t first = task % job->blocks * job->block_length;
  return (query_block){task / job->blocks, first, lesser(job->block_length, job->queries - first)};
}

static key_range all_keys(const attention_job *job) { return (key_range){.end = job->rows.keys}; }

static key_range range_at(const attention_job *job, int64_t task) {
  return job->ranges ? job->ranges[job->ranges_vary ? task : task % job->blocks] : all_keys(job);
}

static void find_ranges(void *context, int worker, int64_t begin, int64_t end) {
  const attention_job *job = context;
  for (int64_t task = begin; task < end; task++)
    job->ranges[task] = shown_keys(&job->rows, block_at(job, task), job->workers[worker].registers);
}

static void locate_rows(const row_layout *layout, query_block block, char **rows) {
  int64_t offsets[QUERY_BLOCK], start = view_offset(&layout->heads, block.head);
  view_offsets(&layout->queries, block.first, block.count, offsets);
  for (int64_t q = 0; q < block.count; q++)
    rows[q] = element_at(layout->heads.data, start + offsets[q], type_size(layout->heads.type));
}

static void read_queries(const attention_job *job, query_block block, float *out) {
  char *rows[QUERY_BLOCK];
  locate_rows(&job->rows.inputs[ATTENTION_QUERIES], block, rows);
  for (int64_t q = 0; q < block.count; q++)
    job->rows.isa->weights->widen(&job->query_codec, (float_rows){out + q * job->keys.depth, 0},
                                  rows[q], 0, 1, job->keys.depth);
}

static void write_results(const attention_job *job, query_block block, const float *mixed) {
  const tile_kernel *narrow = job->kernel->to_result;
  int64_t features = job->values.columns;
  char *rows[QUERY_BLOCK];
  locate_rows(&job->result, block, rows);
  for (int64_t q = 0; q < block.count; q++, mixed += features)
    if (narrow)
      narrow->run(narrow, rows[q], mixed, NULL, NULL, features);
    else
      memcpy(rows[q], mixed, (size_t)features * sizeof *mixed);
}

/* Runs a strip, whose right side and sizes are set, down the rows. */
static void sweep(const attention_job *job, product_strip *strip, float_rows left, int64_t rows,
                  float_rows out) {
  static const int64_t no_offset = 0;
  strip->segments = 1;
  strip->segment_offsets = &no_offset;
  strip->right_stride = job->products->panel_width;
  strip->out_stride = out.stride;
  for (int64_t done = 0; done < rows; done += strip->rows) {
    strip->rows = product_strip_rows(rows - done);
    for (int r = 0; r < strip->rows; r++) strip->left[r] = left.data + (done + r) * left.stride;
    strip->out = out.data + done * out.stride;
    job->products->strip(strip);
  }
}

static void score_block(const attention_job *job, const attention_worker *self, int64_t rows,
                        key_range range, int64_t stride) {
  int64_t depth = job->keys.depth;
  product_strip strip = {.depth = depth, .panel_stride = depth * job->products->panel_width};
  for (int64_t key = range.first; key < range.end; key += KEYS_IN_CACHE) {
    strip.columns = lesser(KEYS_IN_CACHE, range.end - key);
    strip.right = self->keys + key * depth;
    sweep(job, &strip, (float_rows){self->queries, depth}, rows,
          (float_rows){self->scores + key - range.first, stride});
  }
}

static void mix_block(const attention_job *job, const attention_worker *self, int64_t rows,
                      key_range range, int64_t stride) {
  int64_t width = job->products->panel_width;
  product_strip strip = {.columns = job->values.columns, .panel_stride = job->rows.keys * width};
  for (int64_t key = range.first; key < range.end; key += KEYS_IN_CACHE) {
    strip.depth = lesser(KEYS_IN_CACHE, range.end - key);
    strip.right = self->values + key * width;
    strip.accumulates = key > range.first;
    sweep(job, &strip, (float_rows){self->scores + key - range.first, stride}, rows,
          (float_rows){self->mixed, strip.columns});
  }
}

/* NaN if any is. */
static float largest_magnitude(const attention_job *job, const float *values, int64_t count) {
  float most, least;
  tile_reducer_for(job->rows.isa, OP_MAXIMUM, HLO_F32)->rows(&most, values, 1, count, count);
  tile_reducer_for(job->rows.isa, OP_MINIMUM, HLO_F32)->rows(&least, values, 1, count, count);
  return most > -least ? most : -least;
}

static void bound_scores(const attention_job *job, const attention_worker *self, int64_t rows,
                         float_rows sampled) {
  int64_t depth = job->keys.depth;
  float bound = largest_magnitude(job, self->queries, rows * depth) * self->largest_key;
  bound *= (float)depth + 1; /* The one more covers rounding. */
  for (; rows > 0; rows--, sampled.data += sampled.stride)
    sampled.data[0] = -bound, sampled.data[1] = bound;
}

static void pack_head(const attention_job *job, attention_worker *self, int64_t head) {
  const weights *sides[] = {&job->keys, &job->values};
  for (int i = 0; i < 2; i++)
    weights_widen(job->rows.isa, sides[i],
                  (weight_range){head, .depth = sides[i]->depth, .columns = sides[i]->columns},
                  i ? self->values : self->keys);
  self->head = head;
  self->values_are_finite = true;
  if (!job->ranges) return;
  int64_t packed = round_up(job->rows.keys, job->products->panel_width) * job->keys.depth;
  if (job->rows.program->needs_bounds)
    self->largest_key = largest_magnitude(job, self->keys, packed);
  /* A hidden value that is infinite or NaN still makes NaN of the result. */
  memset(self->scores, 0, (size_t)job->rows.keys * sizeof *self->scores);
  mix_block(job, self, 1, all_keys(job), 0);
  for (int64_t i = 0; i < job->values.columns; i++)
    self->values_are_finite &= !isnan(self->mixed[i]);
}

/* The extra line keeps rows from competing for the same sets of the cache. */
static int64_t score_stride(key_range range) { return round_up(range.end - range.first, 16) + 16; }

static void attend_blocks(void *context, int worker, int64_t begin, int64_t end) {
  const attention_job *job = context;
  attention_worker *self = &job->workers[worker];
  task_watch watch = {job->context->run, .worker = worker};
  for (int64_t task = begin; task < end && !task_must_stop(&watch, job->rows.keys); task++) {
    query_block block = block_at(job, task);
    if (self->head != block.head) pack_head(job, self, block.head);
    read_queries(job, block, self->queries);
    key_range range = self->values_are_finite ? range_at(job, task) : all_keys(job);
    for (;; range = all_keys(job)) {
      float_rows scores = {self->scores, score_stride(range)};
      score_block(job, self, block.count, range, scores.stride);
      if (job->rows.program->needs_bounds && range.end - range.first < job->rows.keys)
        bound_scores(job, self, block.count,
                     (float_rows){scores.data + range.hidden - range.first, scores.stride});
      if (weigh_scores(&job->rows, block, range, scores, self->registers)) break;
    }
    mix_block(job, self, block.count, range, score_stride(range));
    write_results(job, block, self->mixed);
  }
}

static void attend_many(attention_job *job, int threads) {
  int64_t keys = job->rows.keys, width = job->products->panel_width, rows = job->block_length;
  int64_t depth = job->keys.depth, features = job->values.columns;
  int64_t lengths[] = {round_up(keys, width) * depth, keys * round_up(features, width),
                       rows * depth, rows * score_stride(all_keys(job)), rows * features},
          total = 0;
  for (size_t i = 0; i < COUNT_OF(lengths); i++) total += lengths[i] = round_up(lengths[i], 16);
  float *memory = kernel_temporary(job->context, threads * total, sizeof *memory);
  for (attention_worker *w = job->workers; w < job->workers + threads; w++) {
    float **parts[] = {&w->keys, &w->values, &w->queries, &w->scores, &w->mixed};
    for (size_t i = 0; i < COUNT_OF(parts); memory += lengths[i++]) *parts[i] = memory;
  }
  int64_t per_score = COST_OF_A_SCORE + product_cost(job->products, depth + features);
  parallel_for(job->context->run, threads, job->heads * job->blocks,
               2000 + cost_of(rows * per_score, keys + 64), attend_blocks, job);
}

static float_rows held_scores(const attention_job *job, int64_t held, int64_t key) {
  return (float_rows){job->held_scores + held * job->queries * job->rows.keys + key,
                      job->rows.keys};
}

static void score_in_place(const attention_job *job, int64_t held, int64_t first, int64_t end) {
  int64_t depth = job->keys.depth;
  for (int64_t key = first; key < end; key += WEIGHT_PANEL)
    weights_multiply(
        job->rows.isa, &job->keys,
        (weight_range){job->first_head + held, 0, depth, key, lesser(WEIGHT_PANEL, end - key)},
        (float_rows){job->held_queries + held * job->queries * depth, depth}, job->queries,
        held_scores(job, held, key));
}

/* Tasks go through the heads first, as these often lie side by side for each key. */
static void score_chunks(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const attention_job *job = context;
  for (int64_t task = begin; task < end; task++) {
    int64_t held = task % job->held_heads, key = task / job->held_heads * KEY_CHUNK;
    key_range range = range_at(job, job->first_head + held);
    score_in_place(job, held, greater(key, range.first), lesser(key + KEY_CHUNK, range.end));
  }
}

static void weigh_heads(void *context, int worker, int64_t begin, int64_t end) {
  const attention_job *job = context;
  for (int64_t held = begin; held < end; held++) {
    query_block block = block_at(job, job->first_head + held);
    key_range range = range_at(job, block.head);
    while (!weigh_scores(&job->rows, block, range, held_scores(job, held, range.first),
                         job->workers[worker].registers)) {
      range = all_keys(job);
      score_in_place(job, held, 0, range.end);
    }
    float_rows scores = held_scores(job, held, 0);
    for (int64_t q = 0; q < block.count; q++, scores.data += scores.stride) {
      memset(scores.data, 0, (size_t)range.first * sizeof(float));
      memset(scores.data + range.end, 0, (size_t)(job->rows.keys - range.end) * sizeof(float));
    }
  }
}

/* Hidden values are mixed too, which takes no longer than finding whether they are finite. */
static void mix_chunks(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const attention_job *job = context;
  int64_t features = job->values.columns;
  for (int64_t task = begin; task < end; task++) {
    int64_t held = task % job->held_heads, key = task / job->held_heads * KEY_CHUNK;
    for (int64_t column = 0; column < features; column += WEIGHT_PANEL)
      weights_multiply(
          job->rows.isa, &job->values,
          (weight_range){job->first_head + held, key, lesser(KEY_CHUNK, job->rows.keys - key),
                         column, lesser(WEIGHT_PANEL, features - column)},
          held_scores(job, held, key), job->queries,
          (float_rows){job->held_sums + task * job->queries * features + column, features});
  }
}

static void attend_few(attention_job *job, int threads) {
  const kernel_context *context = job->context;
  int64_t keys = job->rows.keys, rows = job->queries;
  int64_t depth = job->keys.depth, features = job->values.columns;
  int64_t most = clamped(MOST_HELD_SCORES / (rows * greater(keys, MOST_FEATURES)), 1, job->heads);
  job->chunks = divide_up(keys, KEY_CHUNK);
  job->held_queries = kernel_temporary(context, most * rows * depth, sizeof(float));
  job->held_scores = kernel_temporary(context, most * rows * keys, sizeof(float));
  job->held_sums = kernel_temporary(context, job->chunks * most * rows * features, sizeof(float));
  const tile_reducer *add = tile_reducer_for(context->isa, OP_ADD, HLO_F32);
  for (; job->first_head < job->heads; job->first_head += most) {
    int64_t held = job->held_heads = lesser(most, job->heads - job->first_head);
    int64_t tasks = held * job->chunks,
            chunk = lesser(keys, KEY_CHUNK) * divide_up(rows, PASS_ROWS);
    int64_t sums = held * rows * features;
    for (int64_t i = 0; i < held; i++)
      read_queries(job, block_at(job, job->first_head + i), job->held_queries + i * rows * depth);
    parallel_for(context->run, threads, tasks, chunk * depth, score_chunks, job);
    parallel_for(context->run, threads, held, rows * (500 + keys * COST_OF_A_SCORE), weigh_heads,
                 job);
    parallel_for(context->run, threads, tasks, chunk * features, mix_chunks, job);
    if (job->chunks > 1)
      add->columns(job->held_sums, job->held_sums + sums, job->chunks - 1, sums, sums);
    for (int64_t i = 0; i < held; i++)
      write_results(job, block_at(job, job->first_head + i), job->held_sums + i * rows * features);
  }
}

static void lay_out(row_layout *layout, const array_view *array, int rank, uint32_t queries) {
  view_begin(&layout->heads, array->data, array->type);
  view_begin(&layout->queries, NULL, array->type);
  for (int d = 0; d < rank; d++)
    view_append_from(set_has(queries, d) ? &layout->queries : &layout->heads, array, d);
  view_simplify(&layout->heads);
  view_simplify(&layout->queries);
  layout->key_stride = array->strides[rank];
}

static void describe_weights(weights *w, const array_view *array, const row_layout *layout,
                             int depth_axis, int column_axis) {
  *w = (weights){.codes = {.depth_stride = array->strides[depth_axis],
                           .column_stride = array->strides[column_axis],
                           .panel_stride = WEIGHT_PANEL * array->strides[column_axis]},
                 .depth = array->dims[depth_axis],
                 .columns = array->dims[column_axis],
                 .group = array->dims[depth_axis]};
  weight_codec_of(array->type, &w->codes.codec);
  view_assign(&w->codes.batch, &layout->heads);
}

static void describe_job(attention_job *job, const kernel_call *call) {
  const array_view *keys = &call->operands[ATTENTION_KEYS], *values = keys + 1;
  int rank = call->results->rank - 1;
  uint32_t queries = 0;
  for (int d = 0; d < rank; d++)
    queries |= (uint32_t)(!keys->strides[d] && !values->strides[d]) << d;
  row_layout *inputs = kernel_temporary(job->context, job->kernel->operand_count, sizeof *inputs);
  for (int i = 0; i < job->kernel->operand_count; i++)
    lay_out(&inputs[i], &call->operands[i], rank, queries);
  lay_out(&job->result, call->results, rank, queries);
  job->rows = (score_rows){job->context->isa, &job->kernel->program, inputs, keys->dims[rank]};
  weight_codec_of(call->operands[ATTENTION_QUERIES].type, &job->query_codec);
  describe_weights(&job->keys, keys, &inputs[ATTENTION_KEYS], rank + 1, rank);
  describe_weights(&job->values, values, &inputs[ATTENTION_VALUES], rank, rank + 1);
  job->heads = view_element_count(&job->result.heads);
  job->queries = view_element_count(&job->result.queries);
  job->block_length =
      round_up(divide_up(job->queries, divide_up(job->queries, QUERY_BLOCK)), PRODUCT_ROWS);
  job->blocks = divide_up(job->queries, job->block_length);
}

static void start_workers(attention_job *job, int threads) {
  size_t size = score_registers_size(&job->rows);
  char *registers = kernel_temporary(job->context, threads, size);
  job->workers = kernel_temporary(job->context, threads, sizeof *job->workers);
  for (int i = 0; i < threads; i++)
    job->workers[i] = (attention_worker){element_at(registers, i, size), .head = -1};
}

static void apply_mask(attention_job *job, int threads) {
  const score_program *program = job->rows.program;
  if (program->mask < 0 || job->rows.keys < LEAST_SKIPPED_KEYS) return;
  for (int i = 0; i < program->count; i++) {
    if (!(program->mask_ops >> i & 1) || program->ops[i].kind != SCORE_INPUT) continue;
    const array_view *heads = &job->rows.inputs[program->ops[i].input].heads;
    for (int d = 0; d < heads->rank; d++) job->ranges_vary |= heads->strides[d] != 0;
  }
  int64_t count = job->blocks * (job->ranges_vary ? job->heads : 1);
  job->ranges = kernel_temporary(job->context, count, sizeof *job->ranges);
  parallel_for(job->context->run, threads, count,
               cost_of(lesser(job->block_length, job->queries), job->rows.keys), find_ranges, job);
}

static void run_attention(const array_kernel *self, const kernel_context *context,
                          const kernel_call *call) {
  if (!view_element_count(call->results)) return;
  if (!view_element_count(&call->operands[ATTENTION_KEYS])) {
    kernel_fill(context, call->results, NULL);
    return;
  }
  attention_job job = {(const attention_kernel *)self, context,
                       .products = product_kernels_for(context->isa, HLO_F32)};
  describe_job(&job, call);
  bool are_few = job.queries <= FEW_QUERIES && weights_have_lines(&job.keys) &&
                 weights_have_lines(&job.values);
  int threads = are_few ? context->threads : (int)lesser(context->threads, job.heads * job.blocks);
  start_workers(&job, threads);
  if (!are_few || !job.rows.program->needs_bounds) apply_mask(&job, threads);
  (are_few ? attend_few : attend_many)(&job, threads);
}

const array_kernel *prepare_attention_kernel(arena *memory, const kernel_isa *isa,
                                             const score_program *program, hlo_type result) {
  attention_kernel *made = NEW(memory, attention_kernel);
  *made = (attention_kernel){{"attention", run_attention, .is_pattern = true},
                             *program,
                             ATTENTION_INPUTS,
                             convert_unless_equal(memory, isa, HLO_F32, result)};
  for (int i = 0; i < program->count; i++)
    made->operand_count += program->ops[i].kind == SCORE_INPUT;
  return &made->kernel;
}
