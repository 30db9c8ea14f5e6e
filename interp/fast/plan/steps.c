/* Chooses the step for each node that is not fused. */
#include "interp/custom_calls/custom_call.h"
#include "interp/fast/plan/planner.h"
#include "interp/fast/plan/routines.h"

/* Up to this many elements, a plain loop beats a vector kernel's prologue. */
enum { FEW_ELEMENTS = 12 };

enum { MAX_CONTIGUOUS_UPDATE = 1 << 15, TILE_OPERANDS = 3 };

/* A step that reads the arrays and terms among `inputs`, and sets what `n` does. A tile kernel is
 * always given three operands, so the first stands in for those that are missing. */
static step begin_step(planner *p, step_kind kind, const node *n, node *const *inputs,
                       size_t count) {
  step s = {.kind = kind, .op = n->op, .target = NOWHERE};
  while (s.in_count < count && !node_is_term(inputs[s.in_count])) s.in_count++;
  size_t room = kind == STEP_COMPUTE || kind == STEP_SMALL_DOT ? TILE_OPERANDS : s.in_count;
  s.out_count = n->type == HLO_NO_TYPE ? (uint32_t)n->output_count : 1;
  array_ref *refs = arena_allocate_uninitialized(p->memory, room + s.out_count, sizeof *refs);
  for (size_t i = 0; i < room; i++) refs[i] = i < s.in_count ? ref_of(p, inputs[i]) : refs[0];
  for (size_t i = 0; i < s.out_count; i++)
    refs[room + i] = ref_of(p, n->outputs ? n->outputs[i] : n);
  s.in = refs;
  s.out = refs + room;
  s.term_count = (uint32_t)(count - s.in_count);
  s.terms = s.term_count ? term_refs_of(p, inputs + s.in_count, s.term_count) : NULL;
  if (node_is_term(n) || n->kind == NODE_REFERENCE || n->kind == NODE_ARGUMENTS)
    s.target = p->places[n->id];
  return s;
}

static step plain_step(planner *p, step_kind kind, const node *n) {
  return begin_step(p, kind, n, n->inputs, n->input_count);
}

static int64_t static_count(const node *n) { return terms_static_count(n->dims, n->rank); }

static bool lies_in_frame(const step *s) {
  for (size_t i = 0; i < s->in_count; i++)
    if (s->in[i].frame == NOWHERE) return false;
  return s->out->frame != NOWHERE;
}

formula formula_of(const node *elementwise) {
  const hlo_op *op = elementwise->op;
  return (formula){.code = elementwise->code,
                   .attributes = op && op->opcode == elementwise->code ? op : NULL};
}

static uint8_t routine_in_frame(const step *s) {
  static const struct plain_op {
    uint8_t routine;
    opcode code;
    int64_t direction;
    hlo_type type;
  } plain_ops[] = {
#define PLAIN_ROW(name, code, direction, type, ...) {ROUTINE_##name, code, direction, HLO_##type},
      PLAIN_OPS(PLAIN_ROW)};
  const formula *f = &s->compute.formula;
  for (size_t i = 0; s->count <= FEW_ELEMENTS && i < COUNT_OF(plain_ops); i++) {
    const struct plain_op *row = &plain_ops[i];
    if (row->code == f->code && row->type == s->in->type &&
        (f->code != OP_COMPARE || (f->attributes->compare.direction == row->direction &&
                                   f->attributes->compare.order != ORDER_UNSIGNED)))
      return row->routine;
  }
  return ROUTINE_KERNEL_IN_FRAME;
}

static step compute_step(planner *p, const node *n) {
  step s = plain_step(p, STEP_COMPUTE, n);
  unsigned scalars = 0;
  for (size_t i = 0; n->rank && i < n->input_count; i++) scalars |= (unsigned)s.in[i].is_splat << i;
  s.count = static_count(n);
  s.compute.formula = formula_of(n);
  s.compute.kernel = elementwise_kernel(p->memory, p->g->isa, n, scalars);
  if (lies_in_frame(&s)) s.routine = routine_in_frame(&s);
  return s;
}

static step small_reduce_step(planner *p, const node *n) {
  step s = plain_step(p, STEP_SMALL_REDUCE, n);
  const node *input = n->inputs[0];
  int begin = (int)n->number;
  small_reduction r = {.code = n->code,
                       .outer = terms_static_count(n->dims, begin),
                       .length = terms_static_count(input->dims + begin, input->rank - n->rank),
                       .inner = terms_static_count(n->dims + begin, n->rank - begin),
                       .reducer = tile_reducer_for(p->g->isa, n->code, n->type),
                       .with_initial =
                           tile_prepare_simple(p->memory, p->g->isa, n->code, n->type, 2)};
  s.count = static_count(n);
  s.reduction = arena_copy(p->memory, &r, 1, sizeof r);
  return s;
}

/* A copy into the frame of a fixed selection of elements needs no views. */
static step copy_step(planner *p, step_kind kind, const node *to, node *from) {
  step s = begin_step(p, kind, to, &from, 1);
  array_view view;
  if (!s.out->is_in_frame || !terms_equal(to->dims, from->dims, from->rank) ||
      !array_static_view(from, &view))
    return s;
  s.kind = STEP_SMALL_COPY;
  s.count = view_element_count(&view);
  if (!s.count || view_is_dense(&view)) return s;
  int64_t *offsets = NEW_ARRAY(p->memory, int64_t, (size_t)s.count);
  for (int64_t i = 0; i < s.count; i++) offsets[i] = view_offset(&view, i) * s.in->element_size;
  s.kind = STEP_SMALL_GATHER;
  s.offsets = offsets;
  return s;
}

step step_of_move(planner *p, move m) {
  step s = node_is_term(m.to) ? begin_step(p, STEP_MOVE_TERM, m.to, &m.from, 1)
                              : copy_step(p, STEP_COPY, m.to, m.from);
  s.is_move = true;
  if (s.kind != STEP_COPY) return s;
  /* Its own sizes are moved after it. */
  ((array_ref *)s.out)->dims = s.in->dims;
  if (m.from->kind != NODE_VIEW && !s.in->is_in_frame && !s.out->is_in_frame) s.kind = STEP_SHARE;
  return s;
}

static step concatenate_step(planner *p, const node *n) {
  step s = plain_step(p, STEP_CONCATENATE, n);
  s.axis = (int)n->number;
  if (!lies_in_frame(&s) || terms_static_count(n->dims, s.axis) != 1) return s;
  int64_t *sizes = NEW_ARRAY(p->memory, int64_t, n->input_count);
  for (size_t i = 0; i < n->input_count; i++) {
    if (!s.in[i].is_dense) return s;
    sizes[i] = static_count(n->inputs[i]) * s.in[i].element_size;
  }
  s.kind = STEP_SMALL_CONCATENATE;
  s.count = static_count(n);
  s.sizes = sizes;
  return s;
}

static step update_step(planner *p, const node *n) {
  step s = plain_step(p, STEP_UPDATE, n);
  node *target = n->inputs[0], *update = n->inputs[1];
  if (s.in[0].is_dense && s.in[0].slot != s.in[1].slot) s.overwritten = s.in;
  int first = 0;
  while (first < update->rank && update->dims[first++] == p->g->one) continue;
  int64_t count = static_count(update);
  if (s.in[1].is_dense && count > 0 && count <= MAX_CONTIGUOUS_UPDATE / s.in[1].element_size &&
      terms_equal(update->dims + first, target->dims + first, update->rank - first)) {
    s.kind = STEP_CONTIGUOUS_UPDATE;
    s.count = count;
  }
  return s;
}

static bool find_small_dot(planner *p, const node *n, step *s) {
  array_view lhs, rhs;
  if (n->op->opcode != OP_DOT || kernel_is_pattern(n) || !array_static_view(n->inputs[0], &lhs) ||
      !array_static_view(n->inputs[1], &rhs))
    return false;
  const tile_kernel *kernel = kernel_prepare_small_dot(p->memory, p->g->isa, n->op, &lhs, &rhs);
  if (!kernel) return false;
  *s = begin_step(p, STEP_SMALL_DOT, n, n->inputs, 2);
  s->count = static_count(n);
  s->compute.kernel = kernel;
  if (lies_in_frame(s)) s->routine = ROUTINE_KERNEL_IN_FRAME;
  return true;
}

step step_of_kernel(planner *p, const node *n) {
  step s = plain_step(p, STEP_KERNEL, n);
  s.kernel = n->data;
  if (!s.kernel->works_in_place || n->outputs || !s.in->is_dense ||
      !terms_equal(n->inputs[0]->dims, n->dims, n->rank))
    return s;
  for (size_t i = 1; i < s.in_count; i++)
    if (s.in[i].slot == s.in->slot) return s;
  s.overwritten = s.in;
  return s;
}

static step reference_step(planner *p, const node *n) {
  bool asserts = custom_call_builtin(n->op, p->g->registry) == TARGET_SHAPE_ASSERTION;
  return plain_step(p, asserts ? STEP_ASSERT : STEP_REFERENCE, n);
}

bool step_of_node(planner *p, const node *n, step *s) {
  switch (n->kind) {
  case TERM_SUM: *s = plain_step(p, STEP_SUM, n); break;
  case TERM_PRODUCT: *s = plain_step(p, STEP_PRODUCT, n), s->factor = n->number; break;
  case TERM_FUNCTION:
    *s = plain_step(p, STEP_FUNCTION, n), s->function = (size_kind)n->number;
    break;
  case TERM_REPEAT: *s = plain_step(p, STEP_REPEAT, n); break;
  case TERM_CLAMP: *s = plain_step(p, STEP_CLAMP, n); break;
  case TERM_OUTSIDE: *s = plain_step(p, STEP_OUTSIDE, n); break;
  case NODE_FROM_TERM: *s = plain_step(p, STEP_FROM_TERM, n); break;
  case NODE_CHECK_SIZES: *s = plain_step(p, STEP_CHECK_SIZES, n), s->requirement = n->data; break;
  case NODE_CHECK_RANGE: *s = plain_step(p, STEP_CHECK_RANGE, n); break;
  case NODE_ELEMENTWISE: *s = compute_step(p, n); break;
  case NODE_REDUCE: *s = small_reduce_step(p, n); break;
  case NODE_COPY: *s = copy_step(p, STEP_COPY, n, n->inputs[0]); break;
  case NODE_DETACH: *s = copy_step(p, STEP_DETACH, n, n->inputs[0]); break;
  case NODE_CONCATENATE: *s = concatenate_step(p, n); break;
  case NODE_EXTEND: *s = plain_step(p, STEP_EXTEND, n); break;
  case NODE_PAD: *s = plain_step(p, STEP_PAD, n); break;
  case NODE_UPDATE: *s = update_step(p, n); break;
  case NODE_KERNEL:
    if (!find_small_dot(p, n, s)) *s = step_of_kernel(p, n);
    break;
  case NODE_PACK: *s = plain_step(p, STEP_PACK, n), s->kernel = n->data; break;
  case NODE_REFERENCE: *s = reference_step(p, n); break;
  case NODE_ARGUMENTS: *s = plain_step(p, STEP_ARGUMENTS, n); break;
  default: return false;
  }
  return true;
}
