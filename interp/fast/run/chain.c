/* Runs a chain: binds it to the actual sizes and addresses, and shares its tiles among threads. */
#include "interp/fast/codegen/generator.h"
#include "interp/fast/kernels/cascade.h"
#include "interp/fast/kernels/strides.h"
#include "interp/fast/run/steps.h"
#include "interp/fast/run/tile_sources.h"

#include <string.h>

enum {
  MIN_WIDE = 128,     /* Elements in the last dimensions, for the wide form. */
  MIN_WIDE_ROW = 256, /* The same in a group with rows, whose per-row instructions cost more. */
  RUN_PER_INSTRUCTION = 16,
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

typedef enum action {
  DO_NOTHING,
  POINT_DENSE,   /* The tile is already in memory. */
  POINT_STRIDED, /* The same, at a place that takes divisions to find. */
  POINT_AT_ROW,
  GATHER,
  GATHER_PERIODIC, /* The register may hold the tile from last time. */
  WRITE_IOTA,
  COPY_ROWS,
  CALL_KERNEL,
  CALL_SEGMENT, /* Generated code, for this instruction and the next few. */
  REPEAT_ROWS,
  CALL_REDUCER,
  FIND_BEST,
  WRITE_WINDOW
} action;

/* An instruction at actual sizes. */
typedef struct binding {
  action action;
  char *data;           /* What it loads, or where it is stored. */
  array_view *view;     /* Simplified. */
  int64_t start;        /* An iota's first value. */
  int64_t period, span; /* Within each span, the view repeats with this period. */
  const void *initial;
} binding;

typedef struct chain_run {
  const workspace *w;
  const chain *chain;
  const segmented_chain *segmented; /* Or NULL. If set, `chain` is its own. */
  binding *bindings;
  int form;
  int64_t total, columns;
  int64_t tile, segment; /* No tile crosses a multiple of either. */
  char *workers;
  size_t worker_size, tables_size, register_size;
  /* A fold sees the elements as [outer, length, inner], and reduces the middle. */
  int64_t outer, length, inner, parts, chunks, part_stride;
  int64_t stretch;    /* Rows between uses of the cascade. */
  size_t levels_size; /* Its memory, which follows a worker's registers. */
  char *totals;
} chain_run;

/* What a worker remembers of an instruction from one tile to the next. */
typedef struct held_tile {
  int64_t span_start, count; /* For a periodic view, what its register holds. */
  /* For a view that is read in place: the elements of its latest row, where that lies, and how many
   * more follow it evenly. */
  int64_t row_start, row_end, row_offset, rows_left;
} held_tile;

/* One thread's memory. */
typedef struct worker {
  const void **tiles; /* By instruction. */
  held_tile *held;    /* By instruction. */
  char *registers, *segment_memory;
  char *totals;
  task_watch watch; /* A part of a fold, or one row, can be of any length. */
} worker;

static void reduce_rows(const instruction *at, const void *in, const void *initial, int64_t rows,
                        int64_t columns, void *out) {
  if (!columns) {
    tile_fill(out, initial, (size_t)at->element_size, rows);
    return;
  }
  at->reducer->rows(out, in, rows, columns, columns);
  at->kernels[NARROW]->run(at->kernels[NARROW], out, out, initial, NULL, rows);
}

/* Whether a register already holds this tile of a periodic view. If not, notes that it will. */
static bool holds_tile(held_tile *held, const binding *bound, int64_t first, int64_t count) {
  int64_t along = first % bound->span;
  bool is_reusable = along % bound->period == 0 && along + count <= bound->span;
  if (is_reusable && held->span_start == first - along && held->count >= count) return true;
  *held = (held_tile){first - along, .count = is_reusable ? count : 0};
  return false;
}

/* view_offset, with no division while tiles go from one row to the next. */
static int64_t offset_in_row(held_tile *held, const array_view *view, int64_t first) {
  int last = view->rank - 1;
  if (last < 1) return first * view_last_stride(view, 0);
  int64_t length = view->dims[last];
  if (first == held->row_end && held->rows_left) {
    held->row_start = first, held->row_end += length;
    held->row_offset += view->strides[last - 1];
    held->rows_left--;
  } else if (first < held->row_start || first >= held->row_end) {
    held->row_start = first - first % length, held->row_end = held->row_start + length;
    held->row_offset = view_offset(view, held->row_start);
    held->rows_left = view->dims[last - 1] - 1 - first / length % view->dims[last - 1];
  }
  return held->row_offset + (first - held->row_start) * view->strides[last];
}

static char *tile_for(const chain_run *r, const worker *self, size_t i, int64_t first) {
  const instruction *at = &r->chain->code[i];
  return at->stored ? r->bindings[i].data + first * at->element_size
                    : self->registers + (size_t)at->register_index * r->register_size;
}

static void call_segment(const chain_run *r, worker *self, const segment *part, int64_t first,
                         int64_t count) {
  for (const segment_port *port = part->ports; port < part->ports + part->port_count; port++)
    if (port->is_written)
      self->tiles[port->instruction] = tile_for(r, self, (size_t)port->instruction, first);
  segment_run(part, self->tiles, count, self->segment_memory);
}

/* Both `firsts` and `counts` give elements, then rows. Returns false if the run is ending. */
static bool run_tile(const chain_run *r, worker *self, const int64_t firsts[2],
                     const int64_t counts[2]) {
  const void **tiles = self->tiles;
  for (size_t i = 0; i < r->chain->length; i++) {
    const binding *bound = &r->bindings[i];
    if (bound->action == DO_NOTHING) continue;
    const instruction *at = &r->chain->code[i];
    int64_t first = firsts[at->is_per_row], count = counts[at->is_per_row];
    if (task_must_stop(&self->watch, 1 + count / 8)) return false;
    const void *in = tiles[at->operands[0]];
    char *out = tile_for(r, self, i, first);
    tiles[i] = out;
    switch (bound->action) {
    case CALL_KERNEL: {
      const tile_kernel *kernel = at->kernels[r->form];
      kernel->run(kernel, out, in, tiles[at->operands[1]], tiles[at->operands[2]], count);
      break;
    }
    case CALL_SEGMENT: {
      const segment *part = r->segmented->beginning[i];
      call_segment(r, self, part, first, count);
      i += (size_t)part->length - 1;
      if (task_must_stop(&self->watch, part->length * count / 8)) return false;
      break;
    }
    case POINT_DENSE: tiles[i] = bound->data + first * at->element_size; break;
    case POINT_STRIDED:
      tiles[i] = bound->data + offset_in_row(&self->held[i], bound->view, first) * at->element_size;
      break;
    case POINT_AT_ROW: tiles[i] = in; break;
    case GATHER_PERIODIC:
      if (!holds_tile(&self->held[i], bound, first, count))
        view_read(bound->view, first, count, out);
      break;
    case GATHER: view_read(bound->view, first, count, out); break;
    case WRITE_IOTA:
      iota_tile(bound->view, bound->start, first, at->is_scalar[r->form] ? 1 : count, out);
      break;
    case COPY_ROWS: look_up_tile(r->w, at, at->operand_count ? in : NULL, first, count, out); break;
    case REPEAT_ROWS: repeated_rows_tile(at->type, in, counts[1], r->columns, out); break;
    case CALL_REDUCER: reduce_rows(at, in, bound->initial, count, r->columns, out); break;
    case FIND_BEST:
      find_best_of_rows(at->finder, out, in, bound->initial, count, r->columns);
      break;
    case WRITE_WINDOW: view_write(bound->view, first, count, in); break;
    case DO_NOTHING: break;
    }
  }
  return true;
}

/* Folds a tile into the totals. The register after the chain's own holds the sums of rows. */
static void fold_tile(const chain_run *r, const worker *self, int64_t first, int64_t count) {
  const chain *c = r->chain;
  const char *in = self->tiles[c->fold->source];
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

static void run_range(const chain_run *r, worker *self, int64_t first, int64_t end) {
  bool has_rows = r->chain->row_rank >= 0;
  int64_t tile_left = r->tile - first % r->tile, segment_left = r->segment - first % r->segment;
  while (first < end) {
    int64_t count = lesser(end - first, lesser(tile_left, segment_left));
    int64_t firsts[2] = {first}, counts[2] = {count};
    if (has_rows) firsts[1] = first / r->columns, counts[1] = count / r->columns;
    if (!run_tile(r, self, firsts, counts)) return;
    if (r->totals) fold_tile(r, self, first, count);
    first += count;
    if (!(tile_left -= count)) tile_left = r->tile;
    if (!(segment_left -= count)) segment_left = r->segment;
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
    run_tile(r, &self, (int64_t[]){0, row}, (int64_t[]){0, lesser(r->tile, end - row)});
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

/* The shortest run of a view that is worth ending tiles at, to read it in place. Every instruction
 * pays for a short tile, and only the views pay for being gathered. */
static int64_t least_run(const chain *c) {
  int64_t per_view = (int64_t)c->length / greater(c->view_count, 1);
  return clamped(per_view * RUN_PER_INSTRUCTION, MIN_WIDE, greater(c->tile_capacity, MIN_WIDE));
}

static void choose_tile(const workspace *w, chain_run *r) {
  const chain *c = r->chain;
  int column_rank = r->chain->column_rank;
  bool has_rows = c->row_rank >= 0;
  int64_t capacity = r->chain->tile_capacity;
  r->total = terms_count(w, c->dims, c->rank);
  r->columns = terms_count(w, c->dims + column_rank, c->rank - column_rank);
  r->form = r->columns >= (has_rows ? MIN_WIDE_ROW : least_run(r->chain)) ? WIDE : NARROW;
  r->tile = capacity;
  r->segment = r->total;
  if (!r->total) return;
  if (has_rows && (r->form == WIDE || r->columns > capacity)) {
    r->tile = r->segment = r->columns;
    return;
  }
  int64_t unit = 1;
  for (int d = c->rank - 1; d >= 0 && unit * w->terms[c->dims[d]] <= capacity; d--)
    unit *= w->terms[c->dims[d]];
  r->tile = capacity / unit * unit;
  if (!c->fold) return;
  /* A larger tile is better than cutting each short sum in two. */
  int begin = c->fold->axis;
  int64_t summed = terms_count(w, c->dims + begin, c->rank - begin);
  if (summed > capacity && summed <= 2 * capacity) r->tile = summed;
}

/* Looks for the last dimension along which the view repeats a pattern. */
static bool find_period(binding *bound) {
  const array_view *view = bound->view;
  bound->span = 1;
  for (int d = view->rank - 1; d >= 0; d--) {
    bound->period = bound->span;
    bound->span *= view->dims[d];
    if (view->strides[d] == 0 && bound->period > 1) return true;
  }
  return false;
}

static void bind_load(const workspace *w, chain_run *r, const instruction *at, binding *bound) {
  array_view *view = bound->view;
  array_view_of(w, at->source, view);
  view_simplify(view);
  int64_t run = view->rank ? view->dims[view->rank - 1] : 1;
  bool is_contiguous = !view->rank || view->strides[view->rank - 1] == 1;
  if (at->is_scalar[r->form] && !at->is_scalar[NARROW]) r->segment = lesser(r->segment, run);
  if (at->kind == COUNT) {
    bound->action = WRITE_IOTA;
    bound->start = w->terms[at->source->offset];
  } else if (at->is_scalar[r->form]) {
    bound->action = POINT_STRIDED;
  } else if (is_contiguous && view->rank <= 1) {
    bound->action = POINT_DENSE;
  } else if (is_contiguous && !at->is_per_row && run >= least_run(r->chain) &&
             (run >= r->columns || r->chain->row_rank < 0)) {
    bound->action = POINT_STRIDED;
    r->segment = lesser(r->segment, run);
  } else if (at->keeps_register && find_period(bound)) {
    bound->action = GATHER_PERIODIC;
  } else {
    bound->action = GATHER;
  }
}

static void bind(workspace *w, const step *s, chain_run *r) {
  if (w->generator && (r->segmented = generator_chain(w->generator, s, r->form, r->total)))
    r->chain = &r->segmented->chain;
  const chain *c = r->chain;
  size_t views_size = (size_t)c->view_count * sizeof(array_view);
  char *memory = workspace_temporary(w, views_size + c->length * sizeof(binding));
  array_view *views = (array_view *)memory;
  r->bindings = (binding *)(memory + views_size);
  bool has_rows = c->row_rank >= 0 && terms_count(w, c->dims, c->row_rank);
  for (size_t i = 0; i < c->length; i++) {
    const instruction *at = &c->code[i];
    binding *bound = &r->bindings[i];
    *bound = (binding){.action = DO_NOTHING};
    if (at->stored && i + 1 == c->length) bound->data = array_take_over(w, s);
    if (at->stored && !bound->data) bound->data = array_allocate(w, at->stored);
    if (at->kind == LOAD || at->kind == LOAD_SCALAR) bound->data = array_address(w, at->source);
    if (at->kind == LOAD_SCALAR || !(at->is_per_row ? has_rows : r->total > 0)) continue;
    if (at->kind == COMPUTE) {
      bound->action = r->segmented && r->segmented->beginning[i] ? CALL_SEGMENT : CALL_KERNEL;
    } else if (at->kind == LOOK_UP) {
      bound->action = COPY_ROWS;
    } else if (at->kind == EXPAND) {
      bound->action = at->is_scalar[r->form] ? POINT_AT_ROW : REPEAT_ROWS;
    } else if (at->kind == PLACE) {
      bound->action = WRITE_WINDOW;
      window_of_part(w, c->joins, c->part, bound->view = views++);
      view_simplify(bound->view);
    } else if (at->kind == REDUCE_ROWS || at->kind == BEST_OF_ROWS) {
      bound->action = at->finder ? FIND_BEST : CALL_REDUCER;
      bound->initial = array_address(w, at->source);
    } else if (at->kind == LOAD && at->source->is_dense) {
      bound->action = POINT_DENSE;
    } else {
      bound->view = views++;
      bind_load(w, r, at, bound);
    }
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
  int threads = allocate_workers(w, r, items);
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
  choose_tile(w, &r);
  bind(w, s, &r);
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
  choose_tile(w, &r);
  bind(w, s, &r);
  allocate_workers(w, &r, MAX_THREADS);
  call_kernel(w, producer,
              &(kernel_call){.epilogue = r.total ? run_block : NULL, .epilogue_context = &r},
              result);
  run_spend(w->kernels.run, 0); /* Raises if the chain left off. */
}

void run_chain(workspace *w, const step *s) {
  (s->chain->producer ? run_after_kernel : run_alone)(w, s);
}
