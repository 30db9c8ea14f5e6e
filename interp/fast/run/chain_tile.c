/* Runs the instructions of a chain over one tile. */
#include "interp/fast/run/chain_run.h"
#include "interp/fast/run/tile_sources.h"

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
  *held = (held_tile){first - along, is_reusable ? count : 0};
  return false;
}

static char *tile_for(const chain_run *r, const worker *self, size_t i, int64_t first) {
  const instruction *at = &r->chain->code[i];
  return at->stored ? r->bindings[i].data + first * at->element_size
                    : self->registers + (size_t)at->register_index * r->register_size;
}

static void call_segment(const chain_run *r, worker *self, const segment *part, int64_t first,
                         int64_t count, int64_t lines) {
  for (const segment_port *port = part->ports; port < part->ports + part->port_count; port++)
    if (port->is_written)
      self->tiles[port->instruction] = tile_for(r, self, (size_t)port->instruction, first);
  segment_run(part, self->tiles, r->pitches, lines, count, self->segment_memory);
}

/* `count` is that of each line. */
static void call_kernel_on_lines(const chain_run *r, const worker *self, const instruction *at,
                                 char *out, int64_t count, int64_t lines) {
  const tile_kernel *kernel = at->kernels[r->form];
  const int *in = at->operands;
  const char *a = self->tiles[in[0]], *b = self->tiles[in[1]], *c = self->tiles[in[2]];
  for (;; out += count * at->element_size) {
    kernel->run(kernel, out, a, b, c, count);
    if (!--lines) return;
    a += r->pitches[in[0]];
    if (at->operand_count > 1) b += r->pitches[in[1]];
    if (at->operand_count > 2) c += r->pitches[in[2]];
  }
}

static void run_on_line(const chain_run *r, const instruction *at, const binding *bound,
                        const void *in, int64_t first, int64_t count, char *out) {
  if (bound->action == COPY_ROWS)
    look_up_tile(r->w, at, in, first, count, out);
  else if (bound->action == CALL_REDUCER)
    reduce_rows(at, in, bound->initial, count, r->columns, out);
  else if (bound->action == FIND_BEST)
    find_best_of_rows(at->finder, out, in, bound->initial, count, r->columns);
  else
    view_write(bound->view, first, count, in);
}

bool chain_run_tile(const chain_run *r, worker *self, const tile_range *range) {
  const void **tiles = self->tiles;
  for (size_t i = 0; i < r->chain->length; i++) {
    const binding *bound = &r->bindings[i];
    if (bound->action == DO_NOTHING) continue;
    const instruction *at = &r->chain->code[i];
    int64_t first = range->firsts[at->is_per_row], count = range->counts[at->is_per_row], lines = 1;
    if (task_must_stop(&self->watch, 1 + count / 8)) return false;
    if (bound->goes_by_lines && range->lines > 1) lines = range->lines, count /= lines;
    const char *in = at->operand_count ? tiles[at->operands[0]] : NULL;
    char *out = tile_for(r, self, i, first);
    tiles[i] = out;
    switch (bound->action) {
    case CALL_KERNEL: call_kernel_on_lines(r, self, at, out, count, lines); break;
    case CALL_SEGMENT: {
      const segment *part = r->segmented->beginning[i];
      call_segment(r, self, part, first, count, lines);
      i += (size_t)part->length - 1;
      if (task_must_stop(&self->watch, part->length * lines * count / 8)) return false;
      break;
    }
    case POINT_DENSE: tiles[i] = bound->data + first * at->element_size; break;
    case POINT_STRIDED:
      tiles[i] = bound->data + view_offset(bound->view, first) * at->element_size;
      break;
    case POINT_AT_ROW: tiles[i] = in; break;
    case GATHER_PERIODIC:
      if (!holds_tile(&self->held[i], bound, first, count))
        view_read(bound->view, first, count, out);
      break;
    case GATHER: view_read(bound->view, first, count, out); break;
    case JOIN_PIECES: tiles[i] = pieces_tile(bound->pieces, first, count, out, !at->stored); break;
    case WRITE_IOTA:
      if (!bound->has_gaps) iota_tile(bound->view, bound->start, first, count, out);
      for (int64_t k = 0; bound->has_gaps && k < range->lines; k++)
        iota_tile(bound->view, bound->start, first + k * r->line, 1, out + k * at->element_size);
      break;
    case REPEAT_ROWS: repeated_rows_tile(at->type, in, range->counts[1], r->columns, out); break;
    default:
      for (int64_t k = 0; k < lines; k++)
        run_on_line(r, at, bound, k ? in + k * r->pitches[at->operands[0]] : in, first + k * count,
                    count, k && at->kind != PLACE ? out + k * count * at->element_size : out);
    }
  }
  return true;
}
