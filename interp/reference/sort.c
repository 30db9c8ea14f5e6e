/* Sort and top-k, by one stable merge sort. Whatever a comparator answers, a merge takes each
 * element once, so the result is always a permutation. */
#include "interp/reference/scalar_function.h"
#include "interp/reference/scalar_math.h"
#include "interp/reference/static_ops.h"

#include <string.h>

typedef struct sorter {
  const static_op *task;
  scalar_function *comparator; /* NULL for top-k. */
  int64_t length, stride;      /* Of each line that is sorted. */
  int64_t *offsets, *spare;
} sorter;

static bool precedes(const sorter *state, int64_t a, int64_t b) {
  const static_op *task = state->task;
  if (!state->comparator) {
    const hlo_literal *keys = task->operands[0];
    run_spend(task->run, 1);
    return scalar_total_order(keys->shape.type, literal_get(keys, a), literal_get(keys, b)) ==
           (task->op->topk.largest ? 1 : -1);
  }
  for (size_t i = 0; i < task->op->operand_count; i++) {
    state->comparator->arguments[2 * i] = literal_get(task->operands[i], a);
    state->comparator->arguments[2 * i + 1] = literal_get(task->operands[i], b);
  }
  scalar_function_call(state->comparator);
  return state->comparator->results[0].u;
}

/* Merges the first `wanted` of the two sorted runs that start at `left` and `middle`. */
static void merge(const sorter *state, int64_t left, int64_t middle, int64_t end, int64_t wanted) {
  const int64_t *from = state->offsets;
  for (int64_t out = left, right = middle, last = lesser(end, left + wanted); out < last; out++) {
    bool takes_right = left == middle || (right < end && precedes(state, from[right], from[left]));
    state->spare[out] = from[takes_right ? right++ : left++];
  }
}

/* The offsets of a line's elements, of which the first `wanted` are in order. */
static const int64_t *sorted_line(sorter *state, int64_t line, int64_t wanted) {
  int64_t length = state->length, start = line_start(line, length, state->stride);
  for (int64_t i = 0; i < length; i++) state->offsets[i] = start + i * state->stride;
  for (int64_t run = 1; run < length; run *= 2) {
    for (int64_t left = 0; left < length; left += 2 * run)
      merge(state, left, lesser(left + run, length), lesser(left + 2 * run, length), wanted);
    int64_t *merged = state->spare;
    state->spare = state->offsets;
    state->offsets = merged;
  }
  return state->offsets;
}

static sorter sorter_new(const static_op *task, int axis, scalar_function *comparator) {
  const hlo_shape *shape = &task->operands[0]->shape;
  size_t length = (size_t)shape->dims[axis];
  return (sorter){task,
                  comparator,
                  shape->dims[axis],
                  size_between(shape, axis + 1, shape->rank),
                  NEW_ARRAY(scratch(), int64_t, length),
                  NEW_ARRAY(scratch(), int64_t, length)};
}

static void move_element(hlo_literal *target, int64_t to, const hlo_literal *source, int64_t from) {
  memcpy(element_address(target, to), element_address(source, from), type_size(source->shape.type));
}

hlo_literal *static_sort(const static_op *task) {
  size_t count = task->op->operand_count;
  hlo_literal **outputs = static_op_outputs(task, count);
  sorter state = sorter_new(task, (int)task->op->dimensions.at[0],
                            scalar_function_new(task->self, task->op->callees[0]));
  for (int64_t line = 0, lines = shape_element_count(task->shape) / state.length; line < lines;
       line++) {
    const int64_t *order = sorted_line(&state, line, state.length);
    int64_t start = line_start(line, state.length, state.stride);
    for (int64_t i = 0; i < state.length; i++) {
      run_spend(task->run, (int64_t)count);
      for (size_t a = 0; a < count; a++)
        move_element(outputs[a], start + i * state.stride, task->operands[a], order[i]);
    }
  }
  return static_op_value(task, outputs);
}

/* Zeros follow the elements of a line that is shorter than k. */
hlo_literal *static_topk(const static_op *task) {
  hlo_literal **outputs = static_op_outputs(task, 2);
  int axis = task->shape->rank - 1;
  int64_t k = task->shape->dims[axis];
  sorter state = sorter_new(task, axis, NULL);
  if (state.length < k) memset(outputs[0]->data, 0, shape_byte_size(&outputs[0]->shape));
  for (int64_t line = 0, lines = shape_element_count(task->shape) / k; line < lines; line++) {
    const int64_t *order = state.length ? sorted_line(&state, line, k) : NULL;
    for (int64_t i = 0; i < k; i++) {
      run_spend(task->run, 1);
      bool is_there = i < state.length;
      if (is_there) move_element(outputs[0], line * k + i, task->operands[0], order[i]);
      literal_set(outputs[1], line * k + i,
                  (scalar){.s = is_there ? order[i] - line * state.length : i});
    }
  }
  return static_op_value(task, outputs);
}
