#include "interp/fast/graph/score_trace.h"

#include <math.h>

/* These keep planning linear. */
enum { MOST_SEARCHED = 64, MOST_VISITS = 2000 };

enum { FAILED = -1 };

static node *element_count(graph *g, const node *array) {
  return term_product_of(g, array->dims, array->rank);
}

static node *search(graph *g, node *array, const node *count, bool has_exponential, int *visits) {
  node *base = array_base(array);
  if (++*visits > MOST_SEARCHED) return NULL;
  if (node_is_plain_dot(base))
    return has_exponential && element_count(g, base) == count ? base : NULL;
  if ((base->kind != NODE_ELEMENTWISE && base->kind != NODE_COPY) ||
      element_count(g, base) != count)
    return NULL;
  has_exponential |= computed_by(base, OP_EXPONENTIAL) || computed_by(base, OP_EXP2);
  node *found = NULL;
  for (size_t i = 0; i < base->input_count && !found; i++)
    found = search(g, base->inputs[i], count, has_exponential, visits);
  return found;
}

node *scores_behind(graph *g, node *array) {
  node_kind kind = array_base(array)->kind;
  if (kind != NODE_ELEMENTWISE && kind != NODE_COPY) return NULL;
  return search(g, array, element_count(g, array), false, &(int){0});
}

static bool depends_on_scores(score_trace *t, node *array) {
  const node *base = array_base(array);
  if (base->id <= t->dot->id || ++t->visits > MOST_VISITS) return base == t->dot;
  if (base->kind != NODE_ELEMENTWISE && base->kind != NODE_COPY && base->kind != NODE_REDUCE)
    return false;
  for (size_t i = 0; i < base->input_count; i++)
    if (depends_on_scores(t, base->inputs[i])) return true;
  return false;
}

static bool varies_along(const node *view, int dimension) {
  return !term_is(view->strides ? view->strides[dimension] : view->dims[dimension],
                  view->strides ? 0 : 1);
}

static int append(score_trace *t, node *view, const node *origin, score_op op) {
  if (t->program.count == MOST_SCORE_OPS) return FAILED;
  t->views[t->program.count] = view;
  t->origins[t->program.count] = origin;
  t->program.ops[t->program.count] = op;
  return t->program.count++;
}

static int append_convert(score_trace *t, node *view, int from, hlo_type type) {
  if (from == FAILED || t->program.ops[from].type == type) return from;
  return append(t, view, NULL,
                (score_op){SCORE_COMPUTE, type, .operands = {from}, .operand_count = 1});
}

static int trace(score_trace *t, node *view);

static int trace_elementwise(score_trace *t, node *view) {
  const node *base = array_base(view);
  score_op op = {SCORE_COMPUTE, view->type, true, .operand_count = (int)base->input_count};
  for (int i = 0; i < op.operand_count; i++) {
    op.operands[i] = trace(t, same_view_of(t->g, view, base->inputs[i], &t->wanted));
    if (op.operands[i] == FAILED) return FAILED;
    op.is_per_row &= t->program.ops[op.operands[i]].is_per_row;
  }
  return append(t, view, base, op);
}

static bool is_constant(node *array, double value) {
  const void *element = array_is_splat(array) ? array_constant_data(array) : NULL;
  return element && array->type == HLO_F32 && *(const float *)element == value;
}

static int trace_reduction(score_trace *t, node *view) {
  const node *base = array_base(view);
  bool sums = base->code == OP_ADD;
  if ((!sums && base->code != OP_MAXIMUM) || !is_constant(base->inputs[1], sums ? 0 : -INFINITY))
    return FAILED;
  int row = trace(t, reduced_by(t->g, view, &t->wanted));
  if (row == FAILED || t->program.ops[row].is_per_row) return FAILED;
  return append(t, view, NULL,
                (score_op){sums ? SCORE_SUM : SCORE_MAXIMUM,
                           HLO_F32,
                           true,
                           {row},
                           1,
                           .reducer = tile_reducer_for(t->g->isa, base->code, HLO_F32)});
}

static int trace_product(score_trace *t, node *view) {
  if (t->scores || !varies_along(view, view->rank - 1)) return FAILED;
  t->scores = view;
  int sums = append(t, view->type == HLO_F32 ? view : NULL, NULL,
                    (score_op){SCORE_PRODUCT, .type = HLO_F32});
  return append_convert(t, view, sums, view->type);
}

/* A mask or a bias that is made from a few vectors is computed here, and so is never held whole. */
static int trace_input(score_trace *t, node *view) {
  const node *base = array_base(view);
  bool varies = varies_along(view, view->rank - 1);
  if (varies && base->kind == NODE_ELEMENTWISE && base->type == view->type && base->lazy_depth &&
      base->rank > 1 && ++t->visits <= MOST_VISITS) {
    int before = t->program.count, index = trace_elementwise(t, view);
    if (index != FAILED && t->program.count <= MOST_SCORE_OPS / 2) return index;
    t->program.count = before;
  }
  return append(t, view, NULL, (score_op){SCORE_INPUT, view->type, .is_per_row = !varies});
}

/* Returns the op that gives the view. */
static int trace(score_trace *t, node *view) {
  if (!view || t->visits > MOST_VISITS) return FAILED;
  for (int i = 0; i < t->program.count; i++)
    if (t->views[i] == view) return i;
  if (!depends_on_scores(t, view)) return trace_input(t, view);
  const node *base = array_base(view);
  if (base->type != view->type) return FAILED;
  if (base == t->dot) return trace_product(t, view);
  if (base->kind == NODE_ELEMENTWISE) return trace_elementwise(t, view);
  if (base->kind == NODE_REDUCE) return trace_reduction(t, view);
  if (!terms_equal(base->dims, base->inputs[0]->dims, base->rank)) return FAILED;
  return trace(t, same_view_of(t->g, view, base->inputs[0], &t->wanted));
}

bool trace_scores(score_trace *t, node *probabilities) {
  int last = append_convert(t, NULL, trace(t, probabilities), HLO_F32);
  return last != FAILED && t->scores && t->visits <= MOST_VISITS &&
         !t->program.ops[last].is_per_row;
}

/* The op's operand, if it is an element-wise `code`; or FAILED, as for an op that is. */
static int operand_if(const score_trace *t, int op, opcode code, int index) {
  return op != FAILED && t->origins[op] && t->origins[op]->code == code
             ? t->program.ops[op].operands[index]
             : FAILED;
}

static bool reduces(const score_trace *t, int op, score_op_kind kind, int row) {
  return op != FAILED && t->program.ops[op].kind == kind && t->program.ops[op].operands[0] == row;
}

static bool is_row_maximum(const score_trace *t, int op, int row) {
  for (int i = 0; i < 2; i++) {
    int floor = operand_if(t, op, OP_MAXIMUM, i);
    if (floor != FAILED && t->views[floor] && is_constant(t->views[floor], -INFINITY))
      return reduces(t, t->program.ops[op].operands[1 - i], SCORE_MAXIMUM, row);
  }
  return reduces(t, op, SCORE_MAXIMUM, row);
}

static void find_softmax(score_trace *t) {
  for (int i = 0; i < t->program.count; i++) {
    int powers = operand_if(t, i, OP_DIVIDE, 0), lowered = operand_if(t, powers, OP_EXPONENTIAL, 0);
    int row = operand_if(t, lowered, OP_SUBTRACT, 0);
    if (row == FAILED || !reduces(t, operand_if(t, i, OP_DIVIDE, 1), SCORE_SUM, powers) ||
        !is_row_maximum(t, operand_if(t, lowered, OP_SUBTRACT, 1), row))
      continue;
    t->program.ops[i] = (score_op){SCORE_SOFTMAX, HLO_F32, .operands = {row}, .operand_count = 1};
    t->origins[i] = NULL;
  }
}

/* The set of the op and all that it is computed from. */
static uint64_t needed_by(const score_program *program, int op) {
  uint64_t needed = UINT64_C(1) << op;
  for (int i = op; i >= 0; i--)
    for (int j = 0; needed >> i & 1 && j < program->ops[i].operand_count; j++)
      needed |= UINT64_C(1) << program->ops[i].operands[j];
  return needed;
}

static void drop_unused(score_trace *t) {
  score_program *program = &t->program;
  uint64_t needed = needed_by(program, program->count - 1);
  int places[MOST_SCORE_OPS], count = program->count;
  program->count = 0;
  for (int i = 0; i < count; i++) {
    if (!(needed >> i & 1)) continue;
    score_op op = program->ops[i];
    for (int j = 0; j < op.operand_count; j++) op.operands[j] = places[op.operands[j]];
    places[i] = append(t, t->views[i], t->origins[i], op);
  }
}

/* How an op's values differ among the hidden keys of a row. */
typedef enum key_spread { ALIKE, MONOTONIC_IN_SCORE, UNKNOWN } key_spread;

static key_spread spread_of(const score_trace *t, int index, const key_spread *spreads) {
  const score_op *op = &t->program.ops[index];
  if (op->kind == SCORE_PRODUCT) return MONOTONIC_IN_SCORE;
  if (op->kind == SCORE_INPUT) return op->is_per_row ? ALIKE : UNKNOWN;
  int total = 0;
  for (int j = 0; j < op->operand_count; j++) total += (int)spreads[op->operands[j]];
  if (total != MONOTONIC_IN_SCORE) return total ? UNKNOWN : ALIKE;
  if (op->kind != SCORE_COMPUTE) return op->kind == SCORE_SOFTMAX ? MONOTONIC_IN_SCORE : UNKNOWN;
  opcode code = t->origins[index] ? t->origins[index]->code : OP_CONVERT;
  bool keeps_order = code == OP_ADD || code == OP_SUBTRACT || code == OP_MULTIPLY ||
                     (code == OP_CONVERT && (op->type == HLO_F32 || op->type == HLO_BF16)) ||
                     (code == OP_DIVIDE && spreads[op->operands[1]] == ALIKE);
  return keeps_order ? MONOTONIC_IN_SCORE : UNKNOWN;
}

/* The most that the last op and the reductions spread under this mask. */
static key_spread spread_under(const score_trace *t, int mask, bool shown) {
  const score_program *program = &t->program;
  uint64_t mask_ops = needed_by(program, mask);
  key_spread spreads[MOST_SCORE_OPS], most = ALIKE;
  for (int i = 0; i < program->count; i++) {
    const score_op *op = &program->ops[i];
    if (op->kind == SCORE_PRODUCT && mask_ops >> i & 1) return UNKNOWN;
    spreads[i] = i == mask                                ? ALIKE
                 : operand_if(t, i, OP_SELECT, 0) == mask ? spreads[op->operands[shown ? 2 : 1]]
                                                          : spread_of(t, i, spreads);
    if ((op->kind > SCORE_COMPUTE || i + 1 == program->count) && spreads[i] > most)
      most = spreads[i];
  }
  return most;
}

static bool is_very_low(const score_trace *t, int op) {
  node *view = t->views[op];
  const void *element = view && array_is_splat(view) ? array_constant_data(view) : NULL;
  return element && type_is(view->type, KIND_FLOAT) &&
         scalar_load(view->type, element, 0).f < -1000;
}

static void find_mask(score_trace *t) {
  score_program *program = &t->program;
  key_spread best = UNKNOWN;
  program->mask = FAILED;
  for (int i = 0; i < program->count; i++) {
    int mask = operand_if(t, i, OP_SELECT, 0);
    for (int shown = 0; shown < 2 && mask != FAILED && !program->ops[mask].is_per_row; shown++) {
      key_spread spread = spread_under(t, mask, shown);
      if (spread >= best ||
          (spread != ALIKE && !is_very_low(t, program->ops[i].operands[1 + shown])))
        continue;
      best = spread;
      program->mask = mask;
      program->mask_ops = needed_by(program, mask);
      program->shown = shown;
      program->needs_bounds = spread != ALIKE;
    }
  }
}

void finish_trace(score_trace *t, node **inputs, size_t *count) {
  graph *g = t->g;
  find_softmax(t);
  drop_unused(t);
  find_mask(t);
  for (int i = 0; i < t->program.count; i++) {
    score_op *ops = t->program.ops, *op = &ops[i];
    unsigned scalars = 0;
    for (int j = 0; !op->is_per_row && j < op->operand_count; j++)
      scalars |= (unsigned)ops[op->operands[j]].is_per_row << j;
    if (op->kind == SCORE_INPUT)
      inputs[op->input = (int)(*count)++] = array_in_memory(g, t->views[i]);
    else if (t->origins[i])
      op->kernel = elementwise_kernel(g->kept, g->isa, t->origins[i], scalars);
    else if (op->kind == SCORE_COMPUTE)
      op->kernel = tile_prepare_convert(g->kept, g->isa, ops[op->operands[0]].type, op->type);
  }
}
