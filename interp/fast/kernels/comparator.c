#include "interp/fast/kernels/comparator.h"

enum { MOST_OPS = 256, MOST_KEYS = 8, MOST_STEPS = 48, CHUNK = 128 };

/* Which of the two compared elements an op reads, as a set. */
enum { READS_LEFT = 1, READS_RIGHT = 2, READS_BOTH = 3 };

/* Computes one op for a chunk of elements. Its inputs are earlier steps. */
typedef struct key_step {
  const hlo_op *op;
  const tile_kernel *kernel; /* NULL for a parameter or a constant. */
  int inputs[3];
} key_step;

typedef struct sort_key {
  key_order order;
  int step;
  const tile_kernel *convert; /* Or NULL. */
} sort_key;

struct comparator {
  key_step steps[MOST_STEPS];
  sort_key keys[MOST_KEYS];
  int step_count, key_count;
};

typedef struct analysis {
  arena *memory;
  const kernel_isa *isa;
  comparator found;
  /* By an op's index. Ops of one `formula` differ only in which element they read. */
  int reads[MOST_OPS], formula[MOST_OPS], step_after[MOST_OPS];
} analysis;

static bool is_key_op(const hlo_op *op) {
  if (!shape_is_scalar(op->shape) || !type_is(op->shape->type, KINDS_REAL)) return false;
  if (op->opcode == OP_CONSTANT) return op->literal;
  if (op->opcode == OP_BITCAST_CONVERT) return shape_is_scalar(operand_shape(op, 0));
  return op->opcode == OP_PARAMETER || (op_row(op)->flags & ELEMENTWISE && !op->callee_count);
}

static bool same_formula(const analysis *state, const hlo_op *a, const hlo_op *b) {
  if (a->opcode != b->opcode || a->shape->type != b->shape->type) return false;
  if (a->opcode == OP_PARAMETER) return a->parameter_number / 2 == b->parameter_number / 2;
  for (size_t i = 0; i < a->operand_count; i++)
    if (state->formula[a->operands[i]->index] != state->formula[b->operands[i]->index])
      return false;
  return op_attributes_equal(a, b);
}

static void find_formulas(analysis *state, const hlo_computation *computation) {
  for (size_t i = 0; i < computation->op_count; i++) {
    const hlo_op *op = computation->ops[i];
    int reads = is_key_op(op) ? 0 : READS_BOTH;
    if (op->opcode == OP_PARAMETER) reads |= op->parameter_number % 2 ? READS_RIGHT : READS_LEFT;
    for (size_t k = 0; k < op->operand_count; k++) reads |= state->reads[op->operands[k]->index];
    state->reads[i] = reads;
    size_t first = 0;
    while (first < i && (reads == READS_BOTH || state->reads[first] == READS_BOTH ||
                         !same_formula(state, computation->ops[first], op)))
      first++;
    state->formula[i] = (int)first;
  }
}

/* The step that computes `op`, or -1 if there are too many. */
static int step_for(analysis *state, const hlo_op *op) {
  int *known = &state->step_after[state->formula[op->index]];
  if (*known) return *known - 1;
  key_step step = {op, NULL, {0}};
  unsigned scalars = 0;
  for (size_t i = 0; i < op->operand_count; i++) {
    if ((step.inputs[i] = step_for(state, op->operands[i])) < 0) return -1;
    scalars |= (unsigned)(op->operands[i]->opcode == OP_CONSTANT) << i;
  }
  if (state->found.step_count == MOST_STEPS) return -1;
  if (op->operand_count) step.kernel = tile_prepare(state->memory, state->isa, op, scalars);
  state->found.steps[state->found.step_count] = step;
  return (*known = ++state->found.step_count) - 1;
}

/* Whether the op compares one formula of the two elements. */
static bool compares_key(const analysis *state, const hlo_op *op) {
  if (op->opcode != OP_COMPARE) return false;
  size_t a = op->operands[0]->index, b = op->operands[1]->index;
  return state->formula[a] == state->formula[b] && state->reads[a] * state->reads[b] == 2;
}

static bool is_strict_order(const analysis *state, const hlo_op *op) {
  return compares_key(state, op) &&
         (op->compare.direction == COMPARE_LT || op->compare.direction == COMPARE_GT);
}

static bool is_total(const hlo_op *compare) { return compare->compare.order == ORDER_TOTAL; }

/* Whether `op` says, by `direction`, whether the keys that `order` compares tie. */
static bool tests_tie(const analysis *state, const hlo_op *op, int direction, const hlo_op *order) {
  return compares_key(state, op) && op->compare.direction == direction &&
         is_total(op) == is_total(order) &&
         state->formula[op->operands[0]->index] == state->formula[order->operands[0]->index];
}

/* Finds `order`, and what decides its ties, in `order || (tie && rest)` or in a select on the tie.
 */
static const hlo_op *split_first_key(const analysis *state, const hlo_op *op, const hlo_op **rest) {
  hlo_op *const *in = op->operands;
  for (int i = 0; i < 2; i++) {
    if (op->opcode == OP_SELECT && is_strict_order(state, in[1 + i]) &&
        tests_tie(state, in[0], i ? COMPARE_EQ : COMPARE_NE, in[1 + i])) {
      *rest = in[2 - i];
      return in[1 + i];
    }
    if (op->opcode != OP_OR || !is_strict_order(state, in[i]) || in[1 - i]->opcode != OP_AND)
      continue;
    for (int j = 0; j < 2; j++) {
      *rest = in[1 - i]->operands[1 - j];
      if (tests_tie(state, in[1 - i]->operands[j], COMPARE_EQ, in[i])) return in[i];
    }
  }
  *rest = NULL;
  return is_strict_order(state, op) ? op : NULL;
}

static bool add_key(analysis *state, const hlo_op *order) {
  const hlo_op *value = order->operands[0];
  int step = step_for(state, value);
  if (step < 0 || state->found.key_count == MOST_KEYS) return false;
  hlo_type type = key_type(value->shape->type);
  bool descends =
      (order->compare.direction == COMPARE_GT) == (state->reads[value->index] == READS_LEFT);
  state->found.keys[state->found.key_count++] =
      (sort_key){{type, is_total(order), descends},
                 step,
                 convert_unless_equal(state->memory, state->isa, value->shape->type, type)};
  return true;
}

const comparator *comparator_recognize(arena *memory, const kernel_isa *isa,
                                       const hlo_computation *computation) {
  if (computation->op_count > MOST_OPS) return NULL;
  analysis state = {.memory = memory, .isa = isa};
  find_formulas(&state, computation);
  for (const hlo_op *rest = computation->root; rest;) {
    const hlo_op *order = split_first_key(&state, rest, &rest);
    if (!order || !add_key(&state, order)) return NULL;
  }
  return arena_copy(memory, &state.found, 1, sizeof state.found);
}

int comparator_word_count(const comparator *keys) {
  int count = 0;
  for (int k = 0; k < keys->key_count; k++) count += key_word_count(keys->keys[k].order);
  return count;
}

bool comparator_reads(const comparator *keys, size_t operand) {
  for (const key_step *step = keys->steps; step < keys->steps + keys->step_count; step++)
    if (step->op->opcode == OP_PARAMETER && (size_t)step->op->parameter_number / 2 == operand)
      return true;
  return false;
}

static const void *load_chunk(const array_view *operand, int axis, int64_t line, int64_t first,
                              int64_t count, void *buffer) {
  size_t size = type_size(operand->type);
  int64_t stride = operand->strides[axis];
  void *start = element_at(view_line(operand, axis, line), first * stride, size);
  if (stride == 1) return start;
  copy_matrix(size, (matrix_view){buffer, 0, 1}, (matrix_view){start, 0, stride}, 1, count);
  return buffer;
}

static bool write_words(const comparator *keys, const void *const *values, sort_space space,
                        int64_t first, int64_t count) {
  _Alignas(64) uint32_t converted[CHUNK], first_words[CHUNK];
  int64_t next = first - space.length; /* In later_words. */
  for (const sort_key *key = keys->keys; key < keys->keys + keys->key_count; key++) {
    const void *value = values[key->step];
    if (key->convert) key->convert->run(key->convert, converted, value, NULL, NULL, count);
    int word_count = key_word_count(key->order);
    if (!key_words(key->order, key->convert ? converted : value, count,
                   next < 0 ? first_words : space.later_words + next,
                   word_count == 2 ? space.later_words + (next + space.length) : NULL))
      return false;
    next += word_count * space.length;
  }
  for (int64_t i = 0; i < count; i++) space.items[first + i] = sort_item(first_words[i], first + i);
  return true;
}

bool comparator_words(const comparator *keys, const array_view *operands, int axis, int64_t line,
                      sort_space space) {
  _Alignas(64) char buffers[MOST_STEPS][CHUNK * sizeof(double)];
  const void *values[MOST_STEPS] = {0};
  for (int64_t first = 0; first < space.length; first += CHUNK) {
    int64_t count = lesser(CHUNK, space.length - first);
    for (int s = 0; s < keys->step_count; s++) {
      const key_step *step = &keys->steps[s];
      const hlo_op *op = step->op;
      if (step->kernel) {
        step->kernel->run(step->kernel, buffers[s], values[step->inputs[0]],
                          values[step->inputs[1]], values[step->inputs[2]], count);
        values[s] = buffers[s];
      } else if (op->opcode == OP_CONSTANT) {
        values[s] = op->literal->data;
      } else {
        values[s] =
            load_chunk(&operands[op->parameter_number / 2], axis, line, first, count, buffers[s]);
      }
    }
    if (!write_words(keys, values, space, first, count) || task_must_stop(space.watch, count))
      return false;
  }
  return true;
}
