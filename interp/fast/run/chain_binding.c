/* Binds a chain to the actual sizes and addresses, and decides how each view is read. */
#include "interp/fast/run/chain_run.h"

enum {
  MIN_WIDE = 64,      /* Elements in the last dimensions, for the wide form. */
  MIN_WIDE_ROW = 128, /* The same in a group with rows. */
  LINE_PER_INSTRUCTION = 16,
  MIN_IN_LINES = 256, /* A smaller chain is one line, so it adds up as generated code does. */
  /* Generated code goes over the end of a short line twice, unless it must work in place. */
  SHORT_LINE = 512,
  MAX_SPARE_ELEMENTS = 1 << 17,
};

/* The shortest line of a view that is worth reading in place. Many instructions may pay for a short
 * line, and only the views pay for being gathered. */
static int64_t least_line(const chain_run *r) {
  const chain *c = r->chain;
  int64_t per_view = (int64_t)c->length / greater(c->view_count, 1);
  int64_t least = r->total < MIN_IN_LINES ? MIN_IN_LINES / 2 : MIN_WIDE;
  return clamped(per_view * LINE_PER_INSTRUCTION, least, greater(c->tile_capacity, least));
}

static void choose_tile(const workspace *w, chain_run *r) {
  const chain *c = r->chain;
  int column_rank = r->chain->column_rank;
  bool has_rows = c->row_rank >= 0;
  int64_t capacity = r->chain->tile_capacity;
  r->total = terms_count(w, c->dims, c->rank);
  r->columns = terms_count(w, c->dims + column_rank, c->rank - column_rank);
  r->form = r->columns >= (has_rows ? MIN_WIDE_ROW : least_line(r)) ? WIDE : NARROW;
  r->tile = capacity;
  r->line = r->band = r->total;
  if (!r->total) return;
  if (has_rows && r->form == WIDE) r->line = r->columns;
  if (has_rows && r->columns > capacity) {
    r->tile = r->columns;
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
  if (at->is_scalar[r->form] && !at->is_scalar[NARROW]) r->line = lesser(r->line, run);
  if (at->kind == COUNT) {
    bound->action = WRITE_IOTA;
    bound->start = w->terms[at->source->offset];
  } else if (at->is_scalar[r->form]) {
    bound->action = POINT_STRIDED;
  } else if (is_contiguous && view->rank <= 1) {
    bound->action = POINT_DENSE;
  } else if (is_contiguous && !at->is_per_row && run >= least_line(r) &&
             (run >= r->columns || r->chain->row_rank < 0)) {
    bound->action = POINT_STRIDED;
    r->line = lesser(r->line, run);
  } else if (at->keeps_register && find_period(bound)) {
    bound->action = GATHER_PERIODIC;
  } else {
    bound->action = GATHER;
  }
}

/* Sets the pitches, once the length of a line is known. */
static void find_gaps(chain_run *r) {
  const chain *c = r->chain;
  for (size_t i = 0, leader = 0, end = 0; i < c->length; i++) {
    const instruction *at = &c->code[i];
    binding *bound = &r->bindings[i];
    bool is_scalar = at->is_scalar[r->form];
    int64_t length = at->is_per_row && r->line ? r->line / r->columns : r->line;
    int64_t flat = is_scalar ? 0 : length * at->element_size, pitch = flat;
    if (bound->action == POINT_STRIDED && !at->is_per_row && bound->view->rank > 1) {
      const int64_t *dims = bound->view->dims + bound->view->rank - 2;
      r->band = lesser(r->band, dims[1] == r->line ? dims[0] * dims[1] : dims[1]);
      if (dims[1] == r->line)
        pitch = bound->view->strides[bound->view->rank - 2] * at->element_size;
    } else if (bound->action == POINT_AT_ROW || (bound->action == WRITE_IOTA && is_scalar)) {
      pitch = at->element_size;
    }
    r->pitches[i] = pitch;
    bound->has_gaps = pitch != flat;
    if (i >= end) {
      leader = i;
      end = i + (bound->action == CALL_SEGMENT ? (size_t)r->segmented->beginning[i]->length : 1);
    }
    for (int k = 0; k < at->operand_count; k++)
      r->bindings[leader].goes_by_lines |= r->bindings[at->operands[k]].has_gaps;
  }
}

static bool should_work_in_place(const chain_run *r) {
  return !r->segmented || r->line == r->total || r->line >= SHORT_LINE || r->line % MIN_WIDE == 0 ||
         r->total > MAX_SPARE_ELEMENTS;
}

void chain_bind(workspace *w, const step *s, chain_run *r) {
  choose_tile(w, r);
  if (w->generator && (r->segmented = generator_chain(w->generator, s, r->form, r->total)))
    r->chain = &r->segmented->chain;
  const chain *c = r->chain;
  size_t views_size = (size_t)c->view_count * sizeof(array_view);
  char *memory =
      workspace_temporary(w, views_size + c->length * (sizeof(binding) + sizeof(int64_t)));
  array_view *views = (array_view *)memory;
  r->bindings = (binding *)(memory + views_size);
  r->pitches = (int64_t *)(r->bindings + c->length);
  bool has_rows = c->row_rank >= 0 && terms_count(w, c->dims, c->row_rank);
  for (size_t i = 0; i < c->length; i++) {
    const instruction *at = &c->code[i];
    binding *bound = &r->bindings[i];
    *bound = (binding){.action = DO_NOTHING};
    if (at->stored && i + 1 == c->length && should_work_in_place(r))
      bound->data = array_take_over(w, s);
    if (at->stored && !bound->data) bound->data = array_allocate(w, at->stored);
    if (at->kind == LOAD || at->kind == LOAD_SCALAR) bound->data = array_address(w, at->source);
    if (at->kind == LOAD_SCALAR || !(at->is_per_row ? has_rows : r->total > 0)) continue;
    if (at->kind == COMPUTE) {
      bound->action = r->segmented && r->segmented->beginning[i] ? CALL_SEGMENT : CALL_KERNEL;
    } else if (at->kind == LOOK_UP) {
      bound->action = COPY_ROWS;
    } else if (at->kind == EXPAND) {
      bound->action = at->is_scalar[r->form] ? POINT_AT_ROW : REPEAT_ROWS;
    } else if (at->kind == JOIN) {
      bound->action = JOIN_PIECES;
      bound->pieces = pieces_of(w, at->joined);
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
  find_gaps(r);
}
