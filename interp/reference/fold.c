#include "interp/reference/fold.h"

#include "interp/reference/double_precision.h"
#include "interp/reference/scalar_math.h"

/* Up to this length, folding each window by itself costs no more than regrouping. */
enum { SHORT_LINE = 16 };

fold fold_new(const static_op *task) {
  size_t count = task->op->operand_count / 2;
  bool has_narrow = false, has_double = false;
  for (size_t i = 0; i < count; i++) {
    hlo_type type = task->operands[i]->shape.type;
    has_double |= type_is_double(type);
    has_narrow |= type_is(type, KINDS_INEXACT) && !type_is_double(type);
  }
  const hlo_computation *callee = task->op->callees[0];
  const hlo_op *single = computation_as_binary_op(callee);
  bool is_plain_sum =
      has_narrow && single && single->opcode == OP_ADD && type_is(single->shape->type, KIND_FLOAT);
  if (has_narrow && !is_plain_sum) callee = in_double_precision(task->self, callee);
  scalar_function *reducer = scalar_function_new(task->self, callee);
  if (has_double) scalar_function_keep_lost(reducer);
  return (fold){task, count, static_op_outputs(task, count), reducer, is_plain_sum};
}

/* The reducer's first arguments, or its second. */
typedef enum side { LEFT, RIGHT } side;

static void set_argument(fold *state, side to, size_t i, scalar value, scalar lost) {
  state->reducer->arguments[to * state->count + i] = value;
  if (state->reducer->lost_of_arguments)
    state->reducer->lost_of_arguments[to * state->count + i] = lost;
}

static void load_elements(fold *state, side to, hlo_literal *const *arrays, int64_t offset) {
  for (size_t i = 0; i < state->count; i++)
    set_argument(state, to, i, literal_get(arrays[i], offset), (scalar){.c = 0});
}

static scalar lost_of_result(const fold *state, size_t i) {
  return state->reducer->lost_of_results ? state->reducer->lost_of_results[i] : (scalar){.c = 0};
}

/* Calls the reducer, and makes the results its arguments on one side. */
static void reduce_into(fold *state, side to) {
  scalar_function_call(state->reducer);
  for (size_t i = 0; i < state->count; i++)
    set_argument(state, to, i, state->reducer->results[i], lost_of_result(state, i));
}

void fold_start(fold *state) {
  load_elements(state, LEFT, state->task->operands + state->count, 0);
}

void fold_in(fold *state, int64_t offset) {
  if (state->is_plain_sum) {
    run_spend(state->task->run, 1);
    state->reducer->arguments->f += literal_get(state->task->operands[0], offset).f;
    return;
  }
  load_elements(state, RIGHT, state->task->operands, offset);
  reduce_into(state, LEFT);
}

void fold_store(fold *state, int64_t offset) {
  run_spend(state->task->run, 1);
  for (size_t i = 0; i < state->count; i++)
    literal_set(state->outputs[i], offset, state->reducer->arguments[i]);
}

/* One line of a cumulative window, from the end at which its windows are shortest. */
typedef struct cumulation {
  int64_t input, output, step;
  int64_t length, windows,
      lead; /* The first window covers `lead` elements, which may be below 0. */
} cumulation;

static void fold_onwards(fold *state, const cumulation *line) {
  fold_start(state);
  for (int64_t turn = 0, folded = 0; turn < line->windows; turn++) {
    for (; folded < lesser(line->lead + turn, line->length); folded++)
      fold_in(state, line->input + folded * line->step);
    fold_store(state, line->output + turn * line->step);
  }
}

static double magnitude(hlo_type type, scalar x) {
  return type_is(type, KIND_FLOAT) ? fabs(x.f) : cabs(x.c);
}

/* `scale` is the magnitude of the operands that gave them. */
static bool agree_up_to_rounding(hlo_type type, scalar a, scalar b, double scale) {
  if (!type_is(type, KINDS_INEXACT)) return a.u == b.u;
  if (type_is(type, KIND_FLOAT)) a.c = a.f, b.c = b.f;
  if (a.c == b.c || (isnan(cabs(a.c)) && isnan(cabs(b.c)))) return true;
  return cabs(a.c - b.c) <= 1e-6 * fmax(isfinite(scale) ? scale : 0, fmin(cabs(a.c), cabs(b.c)));
}

/* Puts the element b at `offset` before the suffix s, which is the reducer's right side. Returns
 * whether (a, b), s gives what a, (b, s) does. `room` holds two results. */
static bool extend_suffix(fold *state, int64_t offset, hlo_literal *const *a, int64_t a_offset,
                          scalar *room) {
  hlo_literal *const *inputs = state->task->operands;
  scalar_function *reducer = state->reducer;
  size_t count = state->count;
  scalar *suffix = room, *lost = room + count;
  for (size_t i = 0; i < count; i++) {
    suffix[i] = reducer->arguments[count + i];
    if (reducer->lost_of_arguments) lost[i] = reducer->lost_of_arguments[count + i];
  }
  load_elements(state, LEFT, a, a_offset);
  load_elements(state, RIGHT, inputs, offset);
  reduce_into(state, LEFT);
  for (size_t i = 0; i < count; i++) set_argument(state, RIGHT, i, suffix[i], lost[i]);
  scalar_function_call(reducer);
  scalar *from_left = lost; /* Which has served. */
  for (size_t i = 0; i < count; i++) from_left[i] = reducer->results[i];

  load_elements(state, LEFT, inputs, offset);
  reduce_into(state, RIGHT);
  load_elements(state, LEFT, a, a_offset);
  scalar_function_call(reducer);
  for (size_t i = 0; i < count; i++) {
    hlo_type type = inputs[i]->shape.type;
    double scale = type_is(type, KINDS_INEXACT)
                       ? magnitude(type, reducer->arguments[i]) + magnitude(type, suffix[i])
                       : 0;
    if (!agree_up_to_rounding(type, from_left[i], reducer->results[i], scale)) return false;
  }
  return true;
}

/* From the far end each window gains an element at its front, so going on from its neighbour
 * regroups the operands, though in their order. Gives up where that shows. */
static bool fold_suffixes(fold *state, const cumulation *line, scalar *room) {
  hlo_literal *const *inputs = state->task->operands;
  load_elements(state, RIGHT, inputs, line->input);
  for (int64_t turn = 0, folded = 1; turn < line->windows; turn++) {
    for (; folded < lesser(line->lead + turn, line->length); folded++) {
      int64_t offset = line->input + folded * line->step;
      bool is_first = folded == line->length - 1;
      if (!extend_suffix(state, offset, is_first ? inputs + state->count : inputs,
                         is_first ? 0 : offset + line->step, room))
        return false;
    }
    fold_start(state);
    if (line->lead + turn > 0) reduce_into(state, LEFT);
    fold_store(state, line->output + turn * line->step);
  }
  return true;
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

bool fold_cumulatively(fold *state) {
  const static_op *task = state->task;
  int axis = sliding_axis(task->op->window);
  if (axis < 0) return false;
  const window_dimension *along = &task->op->window.at[axis];
  int64_t length = task->operands[0]->shape.dims[axis], windows = task->shape->dims[axis];
  const hlo_op *single = computation_as_binary_op(task->op->callees[0]);
  bool forwards = along->padding_low >= windows - 1;
  bool regroups = !forwards && !(single && op_row(single)->flags & COMMUTATIVE);
  if (!forwards && along->size - along->padding_low < length) return false;
  if (regroups && length <= SHORT_LINE) return false;

  int64_t stride = size_between(task->shape, axis + 1, task->shape->rank);
  scalar *room = regroups ? NEW_ARRAY(scratch(), scalar, 2 * state->count) : NULL;
  for (int64_t i = 0, lines = shape_element_count(task->shape) / windows; i < lines; i++) {
    cumulation line = {
        line_start(i, length, stride),   line_start(i, windows, stride), stride, length, windows,
        along->size - along->padding_low};
    if (!forwards) {
      line.input += (length - 1) * stride;
      line.output += (windows - 1) * stride;
      line.step = -stride;
      line.lead = length - windows + 1 + along->padding_low;
    }
    if (!regroups)
      fold_onwards(state, &line);
    else if (!fold_suffixes(state, &line, room))
      return false;
  }
  return true;
}
