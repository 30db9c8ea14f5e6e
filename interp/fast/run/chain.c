/* Runs a chain: shares its tiles among threads, and adds them up if it ends in a fold. */
#include "interp/fast/kernels/cascade.h"
#include "interp/fast/run/chain_run.h"

enum {
  /* Less work than this gains less from threads than moving it between their caches costs. */
  MIN_SHARED_WORK = 60 * 1000,
  /* A longer chain gains more from whole tiles than from finding a block in the cache. */
  LONGEST_EPILOGUE = 24,
  FOLD_ITEMS = 32,      /* A fold is cut into about this many, whatever the number of threads. */
  MIN_FOLD_PART = 8192, /* Elements. */
  /* What a float total takes before it is set aside: rows of wide tiles, tiles of several narrow
   * rows, or the sums of tiles. */
  ROWS_PER_TOTAL = 32,
  TILES_PER_TOTAL = 4,
  SUMS_PER_TOTAL = 16,
  /* Many blocks of few short rows are folded together, a row of each at a time. */
  NARROW_BLOCK = 12,
  MIN_FOLDED_ACROSS = 256,
};

/* Folds a tile into the totals. The register after the chain's own holds the sums of rows. */
static void fold_tile(const chain_run *r, const worker *self, const char *in, int64_t first,
                      int64_t count) {
  const chain *c = r->chain;
  char *sums = self->registers + (size_t)c->register_count * r->register_size;
  int64_t size = c->code[c->fold->source].element_size, inner = r->inner, length = r->length;
  for (int64_t done; count > 0; first += done, count -= done, in += done * size) {
    int64_t row = first / inner, column = first % inner, along = row % length;
    char *totals = self->totals + (row / length * inner + column) * size;
    if (inner == 1) {
      int64_t run = lesser(count, length - along), runs = run == length ? count / length : 1;
      c->fold->reducer->rows(sums, in, runs, run, run);
      c->fold->reducer->columns(totals, sums, 1, runs, runs);
      done = runs * run;
    } else if (!column && !along && inner < NARROW_BLOCK && length < NARROW_BLOCK &&
               count >= MIN_FOLDED_ACROSS && r->total > MIN_FOLDED_ACROSS) {
      int64_t blocks = count / (length * inner);
      for (int64_t k = 0; k < length; k++) {
        copy_matrix((size_t)size, (matrix_view){sums, inner, 1},
                    (matrix_view){(char *)in + k * inner * size, length * inner, 1}, blocks, inner);
        c->fold->reducer->columns(totals, sums, 1, blocks * inner, blocks * inner);
      }
      done = blocks * length * inner;
    } else {
      int64_t run = lesser(count, inner - column);
      int64_t runs = run == inner ? lesser(count / inner, length - along) : 1;
      c->fold->reducer->columns(totals, in, runs, run, run);
      done = runs * run;
    }
  }
}

static void fold_lines(const chain_run *r, const worker *self, const tile_range *range) {
  int source = r->chain->fold->source;
  int64_t lines = r->bindings[source].has_gaps ? range->lines : 1;
  int64_t count = lines > 1 ? r->line : range->counts[0];
  for (int64_t k = 0; k < lines; k++)
    fold_tile(r, self, (const char *)self->tiles[source] + k * r->pitches[source],
              range->firsts[0] + k * count, count);
}

static void run_range(const chain_run *r, worker *self, int64_t first, int64_t end) {
  bool has_rows = r->chain->row_rank >= 0, has_lines = r->line < r->total;
  int64_t tile_left = r->tile - first % r->tile, band_left = r->band - first % r->band;
  while (first < end) {
    int64_t count = lesser(end - first, lesser(tile_left, band_left)), lines = 1;
    int64_t along = has_lines ? first % r->line : 0;
    if (along)
      count = lesser(count, r->line - along);
    else if (count > r->line)
      lines = count / r->line, count = lines * r->line;
    tile_range range = {{first}, {count}, lines};
    if (has_rows) range.firsts[1] = first / r->columns, range.counts[1] = count / r->columns;
    if (!chain_run_tile(r, self, &range)) return;
    if (r->totals) fold_lines(r, self, &range);
    first += count;
    if (!(tile_left -= count)) tile_left = r->tile;
    if (!(band_left -= count)) band_left = r->band;
  }
}

static size_t segment_memory_size(const chain_run *r) {
  return r->segmented ? whole_lines(r->segmented->worker_size) : 0;
}

static worker start_worker(const chain_run *r, int index) {
  size_t count = r->chain->length;
  char *memory = r->workers + (size_t)index * r->worker_size;
  worker self = {.held = (held_tile *)memory,
                 .tiles = (const void **)(memory + count * sizeof(held_tile)),
                 .registers = memory + r->tables_size,
                 .segment_memory = memory + r->worker_size - segment_memory_size(r),
                 .totals = r->totals,
                 .watch = {r->w->kernels.run, .worker = index}};
  for (size_t i = 0; i < count; i++) {
    self.tiles[i] = r->bindings[i].data;
    self.held[i] = (held_tile){0};
  }
  return self;
}

static void run_tiles(void *context, int index, int64_t begin, int64_t end) {
  const chain_run *r = context;
  worker self = start_worker(r, index);
  run_range(r, &self, begin * r->tile, lesser(end * r->tile, r->total));
}

static void run_empty_rows(void *context, int index, int64_t begin, int64_t end) {
  const chain_run *r = context;
  worker self = start_worker(r, index);
  for (int64_t row = begin; row < end; row += r->tile)
    chain_run_tile(r, &self, &(tile_range){{0, row}, {0, lesser(r->tile, end - row)}, 1});
}

/* Folds the chunk that starts at `column`. */
static void fold_rows(const chain_run *r, worker *self, int64_t first, int64_t end,
                      int64_t column) {
  if (r->chunks == 1) run_range(r, self, first * r->inner, end * r->inner);
  for (int64_t row = first; r->chunks > 1 && row < end && !self->watch.must_stop; row++)
    run_range(r, self, row * r->inner + column,
              row * r->inner + lesser(column + r->tile, r->inner));
}

/* An item is one chunk of the inner elements, over one part of the length. */
static void run_fold_items(void *context, int index, int64_t begin, int64_t end) {
  const chain_run *r = context;
  const chain *c = r->chain;
  size_t size = (size_t)c->code[c->fold->source].element_size;
  worker self = start_worker(r, index);
  for (int64_t item = begin; item < end; item++) {
    int64_t chunk = item % r->chunks, part = item / r->chunks % r->parts;
    int64_t start = item / r->chunks / r->parts * r->length;
    int64_t each = divide_up(r->length, r->parts);
    int64_t first = start + lesser(part * each, r->length);
    int64_t last = start + lesser((part + 1) * each, r->length);
    self.totals = r->totals + part * r->part_stride;
    int64_t column = chunk * r->tile;
    cascade sums = {c->fold->reducer,
                    size,
                    element_at(self.totals, start / r->length * r->inner + column, size),
                    .rows = 1,
                    .columns = lesser(r->tile, r->inner - column),
                    .levels = self.registers + (size_t)(c->register_count + 1) * r->register_size};
    for (int64_t row = first, next; row < last && !self.watch.must_stop; row = next) {
      if (row > first) {
        cascade_set_aside(&sums);
        tile_fill(sums.totals, c->fold->identity, size, sums.columns);
      }
      next = lesser(last, (row / r->stretch + 1) * r->stretch);
      fold_rows(r, &self, row, next, column);
    }
    cascade_collect(&sums);
  }
}

/* Returns how many threads there is memory for. */
static int allocate_workers(workspace *w, chain_run *r, int64_t items) {
  const chain *c = r->chain;
  int threads = (int)lesser(w->kernels.threads, items);
  int64_t tile = r->total ? lesser(r->tile, r->total) : r->tile;
  /* The extra line keeps registers from competing for the same sets of the cache. */
  r->register_size = whole_lines((size_t)(tile * c->widest)) + 64;
  r->tables_size = whole_lines(c->length * (sizeof(held_tile) + sizeof(void *)));
  r->worker_size = r->tables_size +
                   (size_t)(c->register_count + (c->fold != NULL)) * r->register_size +
                   r->levels_size + segment_memory_size(r);
  r->workers = workspace_temporary(w, (size_t)threads * r->worker_size);
  return threads;
}

static void share_items(workspace *w, chain_run *r, int64_t items, int64_t elements,
                        parallel_task *task) {
  if (!items) return;
  bool is_brief = cost_of(r->total, r->chain->cost) < MIN_SHARED_WORK;
  int threads = allocate_workers(w, r, is_brief ? 1 : items);
  parallel_for(w->kernels.run, threads, items, cost_of(elements, r->chain->cost), task, r);
}

/* Parts of the length have totals of their own, which are added in order. */
static void run_fold(workspace *w, chain_run *r) {
  const chain *c = r->chain;
  const array_ref *n = &c->fold->result;
  int begin = c->fold->axis;
  size_t size = type_size(n->type);
  r->outer = terms_count(w, n->dims, begin);
  r->inner = terms_count(w, n->dims + begin, n->rank - begin);
  int64_t count = r->outer * r->inner;
  char *result = r->totals = array_allocate(w, n);
  tile_fill(result, array_address(w, &c->fold->initial), size, count);
  if (!r->total) return;
  r->length = r->total / count;
  if (r->tile % (r->length * r->inner) == 0) {
    share_items(w, r, divide_up(r->total, r->tile), r->tile, run_tiles);
    return;
  }
  r->chunks = divide_up(r->inner, r->tile);
  int64_t elements = r->length * lesser(r->inner, r->tile);
  r->parts =
      lesser(FOLD_ITEMS / (r->outer * r->chunks), lesser(elements / MIN_FOLD_PART, r->length));
  if (r->parts > 1) {
    r->part_stride = (int64_t)whole_lines((size_t)count * size);
    r->totals = workspace_temporary(w, (size_t)(r->parts * r->part_stride));
    tile_fill(r->totals, c->fold->identity, size, r->parts * r->part_stride / (int64_t)size);
  } else {
    r->parts = 1;
  }
  r->stretch = r->total;
  int64_t stretch = r->inner == 1 ? SUMS_PER_TOTAL * r->tile
                                  : greater(ROWS_PER_TOTAL, TILES_PER_TOTAL * (r->tile / r->inner));
  if (c->fold->code == OP_ADD && type_is(n->type, KIND_FLOAT) && r->length > stretch) {
    r->stretch = stretch;
    int64_t levels = cascade_levels(r->length / r->parts / stretch + 1);
    r->levels_size = whole_lines((size_t)(levels * lesser(r->inner, r->tile)) * size);
  }
  share_items(w, r, r->outer * r->chunks * r->parts, divide_up(elements, r->parts), run_fold_items);
  if (r->parts > 1)
    c->fold->reducer->columns(result, r->totals, r->parts, count, r->part_stride / (int64_t)size);
}

static void run_alone(workspace *w, const step *s) {
  chain_run r = {.w = w, .chain = s->chain};
  const chain *c = r.chain;
  chain_bind(w, s, &r);
  if (!r.total && c->row_rank >= 0)
    share_items(w, &r, terms_count(w, c->dims, c->row_rank), 1, run_empty_rows);
  if (c->fold)
    run_fold(w, &r);
  else
    share_items(w, &r, divide_up(r.total, r.tile), lesser(r.tile, r.total), run_tiles);
  release_temporaries(w);
}

static void run_block(void *context, int index, int64_t first, int64_t rows, int64_t columns,
                      int64_t stride) {
  const chain_run *r = context;
  worker self = start_worker(r, index);
  if (stride == columns) columns *= rows, rows = 1;
  for (int64_t row = 0; row < rows; row++, first += stride)
    run_range(r, &self, first, first + columns);
}

static void run_after_kernel(workspace *w, const step *s) {
  chain_run r = {.w = w, .chain = s->chain};
  const step *producer = r.chain->producer;
  char *result = array_allocate(w, producer->out);
  if (r.chain->length > LONGEST_EPILOGUE) {
    call_kernel(w, producer, &(kernel_call){0}, result);
    run_alone(w, s);
    return;
  }
  chain_bind(w, s, &r);
  allocate_workers(w, &r, MAX_THREADS);
  call_kernel(w, producer,
              &(kernel_call){.epilogue = r.total ? run_block : NULL, .epilogue_context = &r},
              result);
  run_spend(w->kernels.run, 0); /* Raises if the chain left off. */
}

void run_chain(workspace *w, const step *s) {
  (s->chain->producer ? run_after_kernel : run_alone)(w, s);
}
