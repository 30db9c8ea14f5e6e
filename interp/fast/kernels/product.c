/* A task is a block of the result. It takes the depth in slabs: the right side's part of a slab is
 * packed to stay in the second-level cache, while strips of the left side pass through the first.
 * How the depth is cut settles the order of the sums, and so never depends on the threads. */
#include "interp/fast/kernels/product.h"

#include "interp/fast/kernels/cascade.h"

enum {
  SLAB_ROW_BYTES = 2048,
  MOST_SEGMENTS = 256,
  SLABS_PER_TOTAL = 16, /* Then the block is set aside. */
  MOST_ROWS = 170 * PRODUCT_ROWS,
  MOST_COLUMNS = 1024,
  /* With so few rows, packing costs more than it saves. Shallow slabs then keep the reads of the
   * right side in a few streams. */
  FEW_ROWS = 2 * PRODUCT_ROWS,
  SHALLOW_SLAB = 16,
  /* A slab is summed term by term, which in a long sum is where most of the error comes from. */
  LONG_DEPTH = 16384,
  SLAB_OF_LONG_DEPTH = 128,
  SMALL_RIGHT_BYTES = 16 * 1024,
  LEAST_FETCHED = 1 << 17,         /* Elements. A smaller right side is likely to be in a cache. */
  ROWS_AT_ONCE = 8 * PRODUCT_ROWS, /* Between epilogues. */
  WORTH_CUTTING = 30 * 1000,
  LONGEST_TASK = 100 * 1000 * 1000, /* Threads wait for each other after every few tasks. */
};

typedef struct product_job {
  const product *problem;
  run_context *run;
  const kernel_isa *isa;
  size_t size;
  int64_t rows, segments, strips, panels;
  int64_t slab_segments, slab_depth; /* A slab is several whole segments, or part of one. */
  int64_t row_blocks, column_blocks;
  bool reads_in_place;
  int64_t fetched_row_bytes; /* Of a panel, if the right side is worth fetching ahead; or 0. */
  char *buffers;             /* One for each worker. */
  int64_t buffer_length;
  int64_t slabs;
  const tile_reducer *add;
  char *levels; /* A cascade's, for each worker. */
  int64_t levels_length;
} product_job;

typedef struct product_block {
  task_watch *watch;
  int64_t batch, first_row, end_row, first_column, columns;
} product_block;

static const void *right_at(const product *problem, int64_t batch, int64_t k, int64_t column) {
  int64_t offset = view_offset(&problem->right, batch) + k * problem->right_depth_stride +
                   column * problem->right_column_stride;
  return element_at(problem->right.data, offset, type_size(problem->kernels->type));
}

static void pack_panels(const product *problem, void *panels, const void *corner, int64_t depth,
                        int64_t columns) {
  const product_kernels *kernels = problem->kernels;
  if (problem->right_column_stride == 1) {
    kernels->pack(panels, corner, depth, columns, problem->right_depth_stride);
    return;
  }
  size_t size = type_size(kernels->type);
  int64_t width = kernels->panel_width;
  for (int64_t first = 0; first < columns; first += width) {
    matrix_view to = {element_at(panels, first * depth, size), width, 1};
    matrix_view from = {element_at(corner, first * problem->right_column_stride, size),
                        problem->right_depth_stride, problem->right_column_stride};
    if (columns - first < width) memset(to.data, 0, (size_t)(depth * width) * size);
    copy_matrix(size, to, from, depth, lesser(width, columns - first));
  }
}

static void widen_left(const product_job *job, product_strip *strip, float *rows) {
  for (int r = 0; r < strip->rows; r++, rows += strip->depth) {
    job->isa->weights->widen(job->problem->left_codec, (float_rows){rows, 0}, strip->left[r], 0, 1,
                             strip->depth);
    strip->left[r] = rows;
  }
}

/* Rows of the left side, from some depth on, and where their results begin. */
typedef struct row_band {
  const char *left;
  int64_t count, corner;
  int64_t offsets[ROWS_AT_ONCE];
} row_band;

static size_t left_size(const product_job *job) {
  return job->problem->left_codec ? type_size(job->problem->left.type) : job->size;
}

static void run_strips(const product_job *job, const row_band *band, product_strip *strip,
                       int64_t column) {
  const product *problem = job->problem;
  size_t size = left_size(job);
  _Alignas(64) float widened[PRODUCT_ROWS * (SLAB_ROW_BYTES / sizeof(float))];
  for (int64_t done = 0; done < band->count; done += strip->rows) {
    strip->rows = product_strip_rows(band->count - done);
    for (int r = 0; r < strip->rows; r++)
      strip->left[r] = element_at(band->left, band->offsets[done + r], size);
    if (problem->left_codec) widen_left(job, strip, widened);
    strip->out =
        element_at(problem->out, band->corner + done * strip->out_stride + column, job->size);
    problem->kernels->strip(strip);
    if (strip->ahead) strip->ahead += strip->pace * strip->depth;
  }
}

static const char *packed_at(const product_job *job, int64_t batch, int64_t k, int64_t column) {
  const product *problem = job->problem;
  int64_t width = problem->kernels->panel_width, panel = batch * job->panels + column / width;
  return element_at(problem->packed, (panel * job->segments * problem->depth + k) * width,
                    job->size);
}

/* What to fetch during the panel at `column` of a block's slab k..end_k, or NULL. Packed f32 is
 * read panel by panel, and codes are widened a whole slab at a time. */
static const char *read_later(const product_job *job, const product_block *block, int64_t k,
                              int64_t end_k, int64_t column) {
  const product *problem = job->problem;
  int64_t next = column + problem->kernels->panel_width;
  if (problem->packed && next < block->columns)
    return packed_at(job, block->batch, k, block->first_column + next);
  column = block->first_column + (problem->packed ? 0 : column);
  if (end_k == problem->depth) end_k = 0, column += block->columns;
  if (column >= problem->columns) return NULL;
  return problem->packed ? packed_at(job, block->batch, end_k, column)
                         : code_address(&problem->weights->codes, block->batch, end_k, column);
}

/* The first rows to meet a large right side would wait for its memory. So they take one panel at a
 * time, and each strip fetches its share of a later one. */
static void run_strips_fetching(const product_job *job, const product_block *block,
                                const row_band *band, const product_strip *whole, int64_t k) {
  int64_t width = job->problem->kernels->panel_width;
  product_strip strip = *whole;
  strip.pace = lesser(divide_up(job->fetched_row_bytes, divide_up(band->count, PRODUCT_ROWS)), 64);
  for (int64_t column = 0; column < block->columns; column += width) {
    strip.right = element_at(whole->right, column / width * strip.panel_stride, job->size);
    strip.columns = lesser(width, block->columns - column);
    strip.ahead = read_later(job, block, k, k + strip.depth, column);
    run_strips(job, band, &strip, column);
  }
}

/* Runs the strip, whose right side is set, down the block's rows. `first_k` is within a segment. */
static void sweep_rows(const product_job *job, const product_block *block, product_strip *strip,
                       int64_t first_k, bool is_last) {
  const product *problem = job->problem;
  row_band band;
  band.left = element_at(problem->left.data, view_offset(&problem->left, block->batch) + first_k,
                         left_size(job));
  strip->out_stride = problem->out_row_stride;
  strip->columns = block->columns;
  for (int64_t first = block->first_row; first < block->end_row; first += ROWS_AT_ONCE) {
    band.count = lesser(ROWS_AT_ONCE, block->end_row - first);
    band.corner =
        block->batch * problem->out_batch_stride + first * strip->out_stride + block->first_column;
    view_offsets(&problem->rows, first, band.count, band.offsets);
    if (job->fetched_row_bytes && first == block->first_row)
      run_strips_fetching(job, block, &band, strip, first_k);
    else
      run_strips(job, &band, strip, 0);
    const kernel_call *call = problem->call;
    if (is_last && call && call->epilogue)
      call->epilogue(call->epilogue_context, block->watch->worker, band.corner, band.count,
                     block->columns, strip->out_stride);
  }
}

/* Points the strip at the block's columns of the right side, from row `k` on. */
static void find_right(const product_job *job, const product_block *block, product_strip *strip,
                       int64_t k) {
  const product *problem = job->problem;
  int64_t width = problem->kernels->panel_width, depth = strip->segments * strip->depth;
  strip->right_stride = width;
  if (problem->packed) {
    strip->panel_stride = job->segments * problem->depth * width;
    strip->right = packed_at(job, block->batch, k, block->first_column);
    return;
  }
  if (job->reads_in_place && block->columns % width == 0) {
    strip->right = right_at(problem, block->batch, k, block->first_column);
    strip->right_stride = problem->right_depth_stride;
    strip->panel_stride = width;
    return;
  }
  void *buffer = element_at(job->buffers, block->watch->worker * job->buffer_length, job->size);
  if (problem->weights)
    weights_widen(job->isa, problem->weights,
                  (weight_range){block->batch, k, depth, block->first_column, block->columns},
                  buffer);
  else
    pack_panels(problem, buffer, right_at(problem, block->batch, k, block->first_column), depth,
                block->columns);
  strip->right = buffer;
  strip->panel_stride = depth * width;
}

static cascade cascade_of(const product_job *job, const product_block *block) {
  if (!job->levels) return (cascade){0};
  const product *problem = job->problem;
  int64_t corner = block->batch * problem->out_batch_stride +
                   block->first_row * problem->out_row_stride + block->first_column;
  return (cascade){
      job->add,
      job->size,
      element_at(problem->out, corner, job->size),
      block->end_row - block->first_row,
      block->columns,
      problem->out_row_stride,
      .levels = element_at(job->levels, block->watch->worker * job->levels_length, job->size)};
}

static void multiply_block(const product_job *job, const product_block *block) {
  const product *problem = job->problem;
  int64_t offsets[MOST_SEGMENTS];
  product_strip strip = {.segment_offsets = offsets};
  cascade sums = cascade_of(job, block);
  int64_t slab = 0;
  for (int64_t s = 0; s < job->segments; s += job->slab_segments) {
    strip.segments = lesser(job->slab_segments, job->segments - s);
    view_offsets(&problem->segments, s, strip.segments, offsets);
    for (int64_t k = 0; k < problem->depth; k += job->slab_depth) {
      strip.depth = lesser(job->slab_depth, problem->depth - k);
      bool is_last = slab == job->slabs - 1;
      strip.accumulates = is_last ? slab > 0 : slab % SLABS_PER_TOTAL > 0;
      if (slab++ && !strip.accumulates) cascade_set_aside(&sums);
      if (is_last) cascade_collect(&sums); /* The epilogue follows at once. */
      if (task_must_stop(block->watch, (block->end_row - block->first_row) * block->columns))
        return;
      find_right(job, block, &strip, s * problem->depth + k);
      sweep_rows(job, block, &strip, k, is_last);
    }
  }
}

/* Where part `index` starts, when `count` things are cut into `parts` that differ by one at most.
 */
static int64_t part_start(int64_t count, int64_t parts, int64_t index) {
  return count / parts * index + lesser(index, count % parts);
}

static void multiply_blocks(void *context, int worker, int64_t begin, int64_t end) {
  const product_job *job = context;
  int64_t width = job->problem->kernels->panel_width;
  task_watch watch = {job->run, .worker = worker};
  for (int64_t task = begin; task < end; task++) {
    int64_t across = task % job->column_blocks, down = task / job->column_blocks % job->row_blocks;
    product_block block = {&watch,
                           task / job->column_blocks / job->row_blocks,
                           PRODUCT_ROWS * part_start(job->strips, job->row_blocks, down),
                           PRODUCT_ROWS * part_start(job->strips, job->row_blocks, down + 1),
                           width * part_start(job->panels, job->column_blocks, across),
                           0};
    block.end_row = lesser(block.end_row, job->rows);
    int64_t end_column = width * part_start(job->panels, job->column_blocks, across + 1);
    block.columns = lesser(end_column, job->problem->columns) - block.first_column;
    if (job->reads_in_place && block.columns % width && block.columns > width) {
      product_block whole = block; /* Only the ragged panel has to be packed. */
      whole.columns -= block.columns % width;
      multiply_block(job, &whole);
      block.first_column += whole.columns;
      block.columns -= whole.columns;
    }
    multiply_block(job, &block);
  }
}

/* The size of the fewest equal parts of `count` that are at most `most`. */
static int64_t even_part(int64_t count, int64_t most) {
  return divide_up(count, divide_up(count, most));
}

/* It is even, since nibbles come in pairs. */
int64_t product_stretch(int64_t depth) {
  return round_up(even_part(depth, SLAB_ROW_BYTES / sizeof(float)), 2);
}
_Static_assert(PLAIN_DEPTH * sizeof(float) <= SLABS_PER_TOTAL * SLAB_ROW_BYTES, "no cascade");

static void cut_depth(product_job *job) {
  const product *problem = job->problem;
  int64_t size = (int64_t)job->size, most = SLAB_ROW_BYTES / size;
  if (job->segments * problem->depth > LONG_DEPTH) most = SLAB_OF_LONG_DEPTH;
  if (!problem->packed && !problem->weights && problem->right_column_stride == 1) {
    int64_t span = cost_of(job->segments * problem->depth,
                           greater(problem->columns, problem->right_depth_stride));
    bool is_small = span <= SMALL_RIGHT_BYTES / size;
    job->reads_in_place = is_small || job->rows <= FEW_ROWS;
    if (job->reads_in_place && !is_small && job->panels > 4) most = SHALLOW_SLAB;
  }
  job->slab_depth = even_part(problem->depth, most);
  if (problem->weights)
    job->slab_depth = problem->depth > LONG_DEPTH ? most : product_stretch(problem->depth);
  job->slab_segments = even_part(job->segments, clamped(most / problem->depth, 1, MOST_SEGMENTS));
  job->slabs =
      divide_up(job->segments, job->slab_segments) * divide_up(problem->depth, job->slab_depth);
}

/* Cuts the longer side until each thread has an equal number of blocks, and more than one. */
static void cut_result(product_job *job, int64_t batches, int threads, int64_t cost) {
  int64_t width = job->problem->kernels->panel_width;
  int64_t slab_bytes = job->slab_segments * job->slab_depth * (int64_t)job->size;
  int64_t most_panels =
      greater(1, lesser(job->problem->kernels->packed_bytes / slab_bytes, MOST_COLUMNS) / width);
  job->column_blocks = divide_up(job->panels, most_panels);
  int64_t short_enough = cost / batches / job->column_blocks / LONGEST_TASK;
  job->row_blocks = clamped(short_enough, divide_up(job->rows, MOST_ROWS), job->strips);
  while (threads > 1) {
    int64_t blocks = batches * job->row_blocks * job->column_blocks;
    if (blocks >= 8 * threads || cost / blocks < WORTH_CUTTING) break;
    if (blocks % threads == 0 && (blocks >= 4 * threads || cost / blocks < 50 * WORTH_CUTTING))
      break;
    bool more_rows = job->row_blocks < job->strips / 2;
    bool more_columns = job->column_blocks < job->panels;
    if (more_rows && more_columns)
      more_rows = job->rows / job->row_blocks > 2 * job->problem->columns / job->column_blocks;
    if (more_rows)
      job->row_blocks++;
    else if (more_columns)
      job->column_blocks++;
    else
      break;
  }
}

static int64_t fetched_row_bytes(const product_job *job) {
  const product *problem = job->problem;
  int64_t width = problem->kernels->panel_width;
  if (job->segments > 1 || problem->kernels->type != HLO_F32 ||
      cost_of(problem->depth, problem->columns) < LEAST_FETCHED)
    return 0;
  if (problem->packed) return width * (int64_t)job->size;
  const code_matrix *codes = problem->weights ? &problem->weights->codes : NULL;
  bool are_panels = codes && codes->column_stride == 1 && codes->depth_stride == width;
  return are_panels ? width * format_bits(codes->codec.format) / 8 : 0;
}

void product_run(const kernel_context *context, const product *problem) {
  const product_kernels *kernels = problem->kernels;
  product_job job = {.problem = problem,
                     .run = context->run,
                     .isa = context->isa,
                     .size = type_size(kernels->type),
                     .rows = view_element_count(&problem->rows),
                     .segments = view_element_count(&problem->segments),
                     .panels = divide_up(problem->columns, kernels->panel_width)};
  job.strips = divide_up(job.rows, PRODUCT_ROWS);
  int64_t batches = view_element_count(&problem->left);
  int64_t padded_results = batches * greater(job.rows, 8) * job.panels * kernels->panel_width;
  int64_t cost = product_cost(kernels, cost_of(padded_results, job.segments * problem->depth + 8));
  job.fetched_row_bytes = fetched_row_bytes(&job);
  cut_depth(&job);
  cut_result(&job, batches, context->threads, cost);

  int64_t packed_panels = job.reads_in_place ? problem->columns % kernels->panel_width != 0
                                             : divide_up(job.panels, job.column_blocks);
  job.buffer_length = packed_panels * kernels->panel_width * job.slab_segments * job.slab_depth;
  if (!problem->packed && packed_panels)
    job.buffers = kernel_temporary(context, context->threads * job.buffer_length, job.size);
  job.levels_length = cascade_levels((job.slabs - 2) / SLABS_PER_TOTAL) *
                      lesser(job.rows, PRODUCT_ROWS * divide_up(job.strips, job.row_blocks)) *
                      kernels->panel_width * divide_up(job.panels, job.column_blocks);
  if (job.levels_length) {
    job.add = tile_reducer_for(context->isa, OP_ADD, kernels->type);
    job.levels = kernel_temporary(context, context->threads * job.levels_length, job.size);
  }
  int64_t blocks = batches * job.row_blocks * job.column_blocks;
  parallel_for(context->run, context->threads, blocks, 500 + cost / blocks, multiply_blocks, &job);
}

static void pack_whole_panels(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const product_job *job = context;
  const product *problem = job->problem;
  int64_t width = problem->kernels->panel_width;
  for (int64_t panel = begin; panel < end; panel++) {
    int64_t column = panel % job->panels * width;
    pack_panels(problem, element_at(job->buffers, panel * problem->depth * width, job->size),
                right_at(problem, panel / job->panels, 0, column), problem->depth,
                lesser(width, problem->columns - column));
  }
}

void product_pack(const kernel_context *context, const product *problem, void *packed) {
  int64_t width = problem->kernels->panel_width;
  product_job job = {.problem = problem,
                     .size = type_size(problem->kernels->type),
                     .panels = divide_up(problem->columns, width),
                     .buffers = packed};
  parallel_for(context->run, context->threads, view_element_count(&problem->right) * job.panels,
               cost_of(problem->depth, 3 * width), pack_whole_panels, &job);
}
