/* Reductions over dimensions and over windows. Elements are folded in row-major order. */
#include "interp/reference/scalar_function.h"
#include "interp/reference/static_ops.h"
#include "interp/reference/windows.h"

/* Folds elements of an op's inputs, which its initial values follow, into its outputs. */
typedef struct fold {
  const static_op *task;
  size_t count;
  hlo_literal **outputs;
  scalar_function *reducer; /* Its first arguments are the running values. */
  type_kind wide_sum;       /* A plain sum of this kind is rounded only once, at its end. */
} fold;

static fold fold_new(const static_op *task) {
  size_t count = task->op->operand_count / 2;
  const hlo_op *single = computation_as_binary_op(task->op->callees[0]);
  bool is_sum = single && single->opcode == OP_ADD && type_is(single->shape->type, KINDS_INEXACT);
  return (fold){task, count, static_op_outputs(task, count),
                scalar_function_new(task->self, task->op->callees[0]),
                is_sum ? type_table[single->shape->type].kind : KIND_NONE};
}

static void fold_start(fold *state) {
  for (size_t i = 0; i < state->count; i++)
    state->reducer->arguments[i] = literal_get(state->task->operands[state->count + i], 0);
}

static void fold_in(fold *state, int64_t offset) {
  scalar *running = state->reducer->arguments, *next = running + state->count;
  for (size_t i = 0; i < state->count; i++) next[i] = literal_get(state->task->operands[i], offset);
  if (state->wide_sum == KIND_NONE) {
    scalar_function_call(state->reducer);
    for (size_t i = 0; i < state->count; i++) running[i] = state->reducer->results[i];
    return;
  }
  run_spend(state->task->run, 1);
  if (state->wide_sum == KIND_FLOAT)
    running->f += next->f;
  else
    running->c += next->c;
}

static void fold_store(fold *state, int64_t offset) {
  run_spend(state->task->run, 1);
  for (size_t i = 0; i < state->count; i++)
    literal_set(state->outputs[i], offset, state->reducer->arguments[i]);
}

static void fold_box(fold *state, const hlo_shape *box, const placement *from, int64_t output) {
  fold_start(state);
  FOR_EACH_INDEX (index, box) fold_in(state, offset_at(from, box->rank, index));
  fold_store(state, output);
}

hlo_literal *static_reduce(const static_op *task) {
  const hlo_shape *input = &task->operands[0]->shape;
  uint32_t reduced = dimension_set(task->op->dimensions);
  placement whole = row_major(input), kept = {0}, folded = {0};
  hlo_shape box = {0};
  for (int d = 0; d < input->rank; d++) {
    if (set_has(reduced, d)) {
      folded.strides[box.rank] = whole.strides[d];
      box.dims[box.rank++] = input->dims[d];
    } else {
      kept.strides[d - box.rank] = whole.strides[d];
    }
  }
  fold state = fold_new(task);
  int64_t output = 0;
  FOR_EACH_INDEX (index, task->shape) {
    folded.start = offset_at(&kept, task->shape->rank, index);
    fold_box(&state, &box, &folded, output++);
  }
  return static_op_value(task, state.outputs);
}

/* The one dimension along which a plain window is longer than 1 or padded, or -1. */
static int sliding_axis(window attributes) {
  int axis = -1;
  for (int d = 0; d < (int)attributes.count; d++) {
    const window_dimension *along = &attributes.at[d];
    if (along->stride != 1 || along->base_dilation != 1 || along->window_dilation != 1) return -1;
    if (along->size == 1 && along->padding_low == 0 && along->padding_high == 0) continue;
    if (axis >= 0) return -1;
    axis = d;
  }
  return axis;
}

/* Where every window starts at or before its line's first element, each one's result goes on from
 * its neighbour's, and a cumulative sum takes linear time. So too from the other end, if the order
 * of the elements is immaterial. Returns whether the op is of this kind. */
static bool fold_cumulatively(fold *state) {
  const static_op *task = state->task;
  int axis = sliding_axis(task->op->window);
  if (axis < 0) return false;
  const window_dimension *along = &task->op->window.at[axis];
  int64_t length = task->operands[0]->shape.dims[axis], windows = task->shape->dims[axis];
  const hlo_op *single = computation_as_binary_op(task->op->callees[0]);
  bool forwards = along->padding_low >= windows - 1;
  bool backwards =
      along->size - along->padding_low >= length && single && op_row(single)->flags & COMMUTATIVE;
  if (!forwards && !backwards) return false;

  int64_t stride = size_between(task->shape, axis + 1, task->shape->rank);
  for (int64_t line = 0, lines = shape_element_count(task->shape) / windows; line < lines; line++) {
    int64_t input = line_start(line, length, stride), output = line_start(line, windows, stride);
    fold_start(state);
    for (int64_t turn = 0, folded = 0; turn < windows; turn++) {
      int64_t position = forwards ? turn : windows - 1 - turn;
      int64_t origin = position - along->padding_low;
      int64_t covered = lesser(forwards ? origin + along->size : length - origin, length);
      for (; folded < covered; folded++)
        fold_in(state, input + (forwards ? folded : length - 1 - folded) * stride);
      fold_store(state, output + position * stride);
    }
  }
  return true;
}

hlo_literal *static_reduce_window(const static_op *task) {
  fold state = fold_new(task);
  if (fold_cumulatively(&state)) return static_op_value(task, state.outputs);
  const hlo_shape *input = &task->operands[0]->shape;
  placement base = row_major(input);
  sliding_window sliding = {task->op->window, input->dims, base.strides, NULL, NULL};
  window_overlap overlap;
  int64_t output = 0;
  FOR_EACH_INDEX (position, task->shape) {
    window_overlap_at(task->run, &sliding, position, &overlap);
    fold_box(&state, &overlap.box, &overlap.in_base, output++);
  }
  return static_op_value(task, state.outputs);
}

static scalar call_on_pair(scalar_function *function, scalar first, scalar second) {
  function->arguments[0] = first;
  function->arguments[1] = second;
  scalar_function_call(function);
  return function->results[0];
}

/* The offset of the element that `select` prefers, or -1 if the window is all padding. */
static int64_t selected_in(scalar_function *select, const hlo_literal *operand,
                           const window_overlap *overlap) {
  int64_t best = -1;
  FOR_EACH_INDEX (index, &overlap->box) {
    int64_t next = offset_at(&overlap->in_base, overlap->box.rank, index);
    if (best < 0 || !call_on_pair(select, literal_get(operand, best), literal_get(operand, next)).u)
      best = next;
  }
  return best;
}

hlo_literal *static_select_and_scatter(const static_op *task) {
  const hlo_literal *operand = task->operands[0], *source = task->operands[1];
  scalar_function *select = scalar_function_new(task->self, task->op->callees[0]);
  scalar_function *scatter = scalar_function_new(task->self, task->op->callees[1]);
  hlo_literal *result = array_read(task->run, task->shape, task->operands[2], &(placement){0});
  placement base = row_major(&operand->shape);
  sliding_window sliding = {task->op->window, operand->shape.dims, base.strides, NULL, NULL};
  window_overlap overlap;
  int64_t next_source = 0;
  FOR_EACH_INDEX (position, &source->shape) {
    window_overlap_at(task->run, &sliding, position, &overlap);
    scalar value = literal_get(source, next_source++);
    int64_t target = selected_in(select, operand, &overlap);
    if (target >= 0)
      literal_set(result, target, call_on_pair(scatter, literal_get(result, target), value));
  }
  return result;
}
