/* Reductions over dimensions and over windows. Elements are folded in row-major order. */
#include "interp/reference/fold.h"
#include "interp/reference/windows.h"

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
