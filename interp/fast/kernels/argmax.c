/* Argmax and argmin. A reducer of (value, index) pairs that only compares and selects is a table:
 * given how the values and the indices relate, which of each does it keep? Frontends differ on ties
 * and NaNs, and the table follows any of them. */
#include "interp/fast/kernels/argmax.h"

#include "interp/fast/kernels/families.h"

#include <math.h>

enum { MOST_OPS = 64, BLOCK = 32, BLOCKS_AT_ONCE = 64 };
enum { SHORT_LINE = 128, TURNED_BYTES = 16 * SHORT_LINE * sizeof(double) };

/* How the next value, or index, relates to the one held. */
enum { LOWER, EQUAL, HIGHER, NEXT_IS_NAN, HELD_IS_NAN, BOTH_ARE_NAN, RELATIONS };
enum { TAKES_VALUE = 1, TAKES_INDEX = 2, TAKES_BOTH = 3 };

typedef struct argmax_kernel {
  array_kernel kernel;
  int axis;
  const hlo_op *op;
  hlo_type type; /* f32 or f64, whichever holds every value; see fits_doubles. */
  hlo_type index_type;
  const tile_kernel *convert;
  const tile_reducer *best;
  best_row_function *best_row;
  int worse; /* The relation under which a pair changes nothing. */
  uint8_t takes[RELATIONS][HIGHER + 1];
} argmax_kernel;

/* In a trial of the reducer, each op is a truth or one of the parameters. */
enum { HELD_VALUE, HELD_INDEX, NEXT_VALUE, NEXT_INDEX, IS_FALSE, IS_TRUE, IS_OTHER };

static bool holds(int64_t direction, double a, double b) {
  bool results[] = {a == b, a != b, a >= b, a > b, a <= b, a < b};
  return results[direction];
}

static int try_op(const hlo_op *op, const int *outcomes, const double *parameters) {
  if (op->opcode == OP_PARAMETER) return (int)op->parameter_number;
  if (op->operand_count < 2 || op->operand_count > 3) return IS_OTHER;
  int a = outcomes[op->operands[0]->index], b = outcomes[op->operands[1]->index];
  bool are_truths = (a == IS_FALSE || a == IS_TRUE) && (b == IS_FALSE || b == IS_TRUE);
  bool are_alike = a < IS_FALSE && b < IS_FALSE && a % 2 == b % 2;
  switch (op->opcode) {
  case OP_AND: return are_truths ? (int)lesser(a, b) : IS_OTHER;
  case OP_OR: return are_truths ? (int)greater(a, b) : IS_OTHER;
  case OP_SELECT:
    return a == IS_TRUE ? b : a == IS_FALSE ? outcomes[op->operands[2]->index] : IS_OTHER;
  case OP_COMPARE:
    if (!are_alike || compare_orders_nans(op)) return IS_OTHER;
    return IS_FALSE + holds(op->compare.direction, parameters[a], parameters[b]);
  case OP_MAXIMUM:
  case OP_MINIMUM:
    if (!are_alike || a % 2 == 0) return IS_OTHER;
    return (parameters[a] > parameters[b]) == (op->opcode == OP_MAXIMUM) ? a : b;
  default: return IS_OTHER;
  }
}

static bool fill_table(argmax_kernel *argmax, const hlo_computation *reducer) {
  static const double held[RELATIONS] = {0, 0, 0, 0, NAN, NAN},
                      next[RELATIONS] = {-1, 0, 1, NAN, 0, NAN};
  if (reducer->op_count > MOST_OPS || reducer->root->opcode != OP_TUPLE) return false;
  for (int values = 0; values < RELATIONS; values++)
    for (int indices = 0; indices <= HIGHER; indices++) {
      double parameters[] = {held[values], held[indices], next[values], next[indices]};
      int outcomes[MOST_OPS];
      for (size_t i = 0; i < reducer->op_count; i++)
        outcomes[i] = try_op(reducer->ops[i], outcomes, parameters);
      int value = outcomes[reducer->root->operands[0]->index];
      int index = outcomes[reducer->root->operands[1]->index];
      if ((value != HELD_VALUE && value != NEXT_VALUE) ||
          (index != HELD_INDEX && index != NEXT_INDEX))
        return false;
      argmax->takes[values][indices] =
          (value == NEXT_VALUE ? TAKES_VALUE : 0) | (index == NEXT_INDEX ? TAKES_INDEX : 0);
    }
  return true;
}

static bool always_takes(const argmax_kernel *argmax, int relation, int what) {
  const uint8_t *row = argmax->takes[relation];
  return row[LOWER] == what && row[EQUAL] == what && row[HIGHER] == what;
}

typedef struct argmax_job {
  const argmax_kernel *argmax;
  const kernel_call *call;
  array_view values, lines[2]; /* Where the lines start: of converted values, and of each input. */
  int64_t length, step;        /* Of a line of `values`. */
  double initial;
} argmax_job;

typedef struct held_pair {
  double value;
  const void *value_at;
  scalar index;
} held_pair;

ALWAYS_INLINE double value_at(hlo_type type, const void *values, int64_t i) {
  return type == HLO_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
}

ALWAYS_INLINE int relate_values(double held, double next) {
  if (isunordered(held, next))
    return !isnan(held) ? NEXT_IS_NAN : isnan(next) ? BOTH_ARE_NAN : HELD_IS_NAN;
  return EQUAL + (next > held) - (next < held);
}

static int relate_indices(hlo_type type, scalar held, scalar next) {
  if (held.u == next.u) return EQUAL;
  return (type_is(type, KIND_SIGNED) ? next.s > held.s : next.u > held.u) ? HIGHER : LOWER;
}

static const void *input_at(const argmax_job *job, int input, int64_t line_offset, int64_t i) {
  const array_view *view = &job->call->operands[input];
  return element_at(view->data, line_offset + i * view->strides[job->argmax->axis],
                    type_size(view->type));
}

/* Folds in the elements first..end of a line, but not those that are worse than `bar`. */
static void fold_block(const argmax_job *job, int64_t line, const void *values, int64_t first,
                       int64_t end, double bar, held_pair *held) {
  const argmax_kernel *argmax = job->argmax;
  int64_t offsets[] = {view_offset(&job->lines[0], line), view_offset(&job->lines[1], line)};
  for (int64_t i = first; i < end; i++) {
    double next = value_at(argmax->type, values, i * job->step);
    if (argmax->worse == LOWER ? next < bar : next > bar) continue;
    scalar index = job->lines[1].data
                       ? scalar_load(argmax->index_type, input_at(job, 1, offsets[1], i), 0)
                       : (scalar){.s = i};
    const uint8_t *row = argmax->takes[relate_values(held->value, next)];
    bool is_settled = row[LOWER] == row[EQUAL] && row[EQUAL] == row[HIGHER];
    int takes = row[is_settled ? EQUAL : relate_indices(argmax->index_type, held->index, index)];
    if (takes & TAKES_VALUE) held->value = next, held->value_at = input_at(job, 0, offsets[0], i);
    if (takes & TAKES_INDEX) held->index = index;
  }
}

/* Among numbers, only the elements that equal the best can matter. A NaN bar lets all in. */
static void fold_long_line(const argmax_job *job, int64_t line, const void *values,
                           held_pair *held) {
  const argmax_kernel *argmax = job->argmax;
  for (int64_t first = 0; first < job->length; first += BLOCK * BLOCKS_AT_ONCE) {
    int64_t count = lesser(job->length - first, BLOCK * BLOCKS_AT_ONCE), blocks = count / BLOCK;
    const void *start = element_at(values, first, type_size(argmax->type));
    union {
      float f32[BLOCKS_AT_ONCE];
      double f64[BLOCKS_AT_ONCE];
    } bests;
    argmax->best->rows(&bests, start, 1, count, count);
    double bar = isnan(held->value) ? NAN : value_at(argmax->type, &bests, 0);
    if (relate_values(held->value, bar) == argmax->worse) continue;
    argmax->best->rows(&bests, start, blocks, BLOCK, BLOCK);
    for (int64_t b = 0; b < blocks; b++)
      if (relate_values(bar, value_at(argmax->type, &bests, b)) != argmax->worse)
        fold_block(job, line, values, first + b * BLOCK, first + (b + 1) * BLOCK, bar, held);
    fold_block(job, line, values, first + blocks * BLOCK, first + count, bar, held);
  }
}

static bool has_long_lines(const argmax_job *job) {
  return job->step == 1 && job->length > SHORT_LINE;
}

static void fold_line(const argmax_job *job, int64_t line) {
  const array_view *initial = job->call->operands + 2, *results = job->call->results;
  held_pair held = {job->initial, initial[0].data,
                    scalar_load(initial[1].type, initial[1].data, 0)};
  const void *values =
      element_at(job->values.data, view_offset(&job->values, line), type_size(job->values.type));
  if (has_long_lines(job))
    fold_long_line(job, line, values, &held);
  else
    fold_block(job, line, values, 0, job->length, NAN, &held);
  size_t size = type_size(results->type);
  if (results[0].data) copy_element(element_at(results->data, line, size), held.value_at, size);
  if (results[1].data) scalar_store(results[1].type, results[1].data, line, held.index);
}

ALWAYS_INLINE void take_sized(char *to, matrix_view lines, const int32_t *places, int64_t count,
                              size_t size) {
#pragma GCC unroll 4
  for (int64_t i = 0, start = 0; i < count; i++, start += lines.row_stride)
    copy_element(element_at(to, i, size),
                 element_at(lines.data, start + places[i] * lines.column_stride, size), size);
}

/* Takes each line's elements of one input at `places`. */
static void take_places(const argmax_job *job, int input, int64_t first, int64_t count,
                        const int32_t *places) {
  const array_view *starts = &job->lines[input];
  size_t size = type_size(starts->type);
  if (!job->call->results[input].data) return;
  if (!starts->data) {
    void *to = element_at(job->call->results[input].data, first, size);
    if (size == sizeof *places) memcpy(to, places, (size_t)count * size);
    for (int64_t i = 0; size != sizeof *places && i < count; i++) ((int64_t *)to)[i] = places[i];
    return;
  }
  int64_t row = starts->rank ? starts->dims[starts->rank - 1] : 1;
  for (int64_t end = first + count, run; first < end; first += run, places += run) {
    run = lesser(end - first, row - first % row);
    char *to = element_at(job->call->results[input].data, first, size);
    matrix_view lines = {element_at(starts->data, view_offset(starts, first), size),
                         view_last_stride(starts, 0),
                         job->call->operands[input].strides[job->argmax->axis]};
    if (size == 4)
      take_sized(to, lines, places, run, 4);
    else if (size == 8)
      take_sized(to, lines, places, run, 8);
    else
      take_sized(to, lines, places, run, size);
  }
}

/* Gives each of some evenly spaced lines a lane, and leaves the few unclear ones to fold_line. */
static void fold_across(const argmax_job *job, int64_t first, int64_t count) {
  const argmax_kernel *argmax = job->argmax;
  size_t size = type_size(argmax->type);
  matrix_view lanes = {element_at(job->values.data, view_offset(&job->values, first), size),
                       job->step, view_last_stride(&job->values, 1)};
  _Alignas(64) char turned[TURNED_BYTES];
  if (lanes.column_stride != 1) {
    copy_matrix(size, (matrix_view){turned, count, 1}, lanes, job->length, count);
    lanes = (matrix_view){turned, count, 1};
  }
  int32_t places[MOST_BEST_COLUMNS];
  int sign = argmax->worse == LOWER ? 1 : -1;
  double bests[MOST_BEST_COLUMNS];
  argmax->best_row(bests, places, lanes.data, (int32_t)job->length, count, lanes.row_stride, sign);
  /* Equal values differ only as zeros do. */
  int tie = argmax->takes[EQUAL][HIGHER];
  bool first_wins = !job->lines[1].data && !(tie & TAKES_INDEX);
  bool sign_shows = tie & TAKES_VALUE && job->call->results->data;
  int64_t unclear[MOST_BEST_COLUMNS], unclear_count = 0;
  for (int64_t i = 0; i < count; i++) {
    double best = value_at(argmax->type, bests, i);
    bool is_tied = places[i] < 0, is_settled = first_wins & !(sign_shows & (best == 0));
    places[i] ^= -(int32_t)is_tied;
    unclear[unclear_count] = first + i;
    bool is_clear = (sign * best > sign * job->initial) & (is_tied <= is_settled);
    unclear_count += !is_clear;
  }
  for (int input = 0; input < 2; input++) take_places(job, input, first, count, places);
  for (int64_t i = 0; i < unclear_count; i++) fold_line(job, unclear[i]);
}

static void fold_lines(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const argmax_job *job = context;
  int64_t row = job->values.rank ? job->values.dims[job->values.rank - 1] : 1,
          most = MOST_BEST_COLUMNS;
  if (has_long_lines(job) || job->length == 0) {
    for (int64_t line = begin; line < end; line++) fold_line(job, line);
    return;
  }
  if (view_last_stride(&job->values, 1) != 1)
    most =
        lesser(most, TURNED_BYTES / (job->length * (int64_t)type_size(job->values.type)) / 16 * 16);
  for (int64_t first = begin, count; first < end; first += count) {
    count = lesser(lesser(end - first, most), row - first % row);
    fold_across(job, first, count);
  }
}

static void list_lines(array_view *lines, const array_view *input, int axis) {
  view_assign(lines, input);
  lines->dims[axis] = 1;
  view_simplify(lines);
}

/* Whether the doubles that 64-bit integers became are exact. They lie densely, in any order. */
static bool fits_doubles(const kernel_context *context, const array_view *values) {
  int64_t count = view_element_count(values) > 0;
  for (int d = 0; d < values->rank; d++) count *= values->strides[d] ? values->dims[d] : 1;
  double least = 0, most = 0;
  if (!count) return true;
  tile_reducer_for(context->isa, OP_MINIMUM, HLO_F64)->rows(&least, values->data, 1, count, count);
  tile_reducer_for(context->isa, OP_MAXIMUM, HLO_F64)->rows(&most, values->data, 1, count, count);
  return least > -0x1p53 && most < 0x1p53;
}

static void run_argmax(const array_kernel *self, const kernel_context *context,
                       const kernel_call *call) {
  const argmax_kernel *argmax = (const argmax_kernel *)self;
  const array_view *input = &call->operands[0];
  int64_t lines = view_element_count(call->results);
  if (lines == 0) return;
  scalar initial = scalar_load(input->type, call->operands[2].data, 0);
  argmax_job job = {argmax, call, .length = input->dims[argmax->axis],
                    .initial = scalar_convert(input->type, HLO_F64, initial).f};
  for (int k = 0; k < 2; k++) list_lines(&job.lines[k], &call->operands[k], argmax->axis);
  array_view values;
  view_assign(&values, &job.lines[0]);
  view_append_from(&values, input, argmax->axis);
  kernel_retype(context, &values, argmax->type, argmax->convert);
  if (argmax->convert && type_size(input->type) == 8 && !fits_doubles(context, &values)) {
    kernel_ask_reference(argmax->op, context, call);
    return;
  }
  bool fills_lanes =
      values.rank > 1 && values.strides[values.rank - 2] == 1 && values.dims[values.rank - 2] >= 8;
  /* A run cannot stop within a line, so a broadcast one is written out, and memory bounds it. */
  int64_t step = view_last_stride(&values, 1);
  if (job.length > SHORT_LINE && step != 1 && (!fills_lanes || step == 0))
    kernel_make_dense(context, &values);
  job.step = view_last_stride(&values, 1);
  list_lines(&job.values, &values, values.rank - 1);
  parallel_for(context->run, context->threads, lines, 20 + cost_of(job.length, 3), fold_lines,
               &job);
}

const array_kernel *prepare_argmax_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  if (op->operand_count != 4 || op->dimensions.count != 1 ||
      operand_shape(op, 0)->dims[op->dimensions.at[0]] > INT32_MAX)
    return NULL;
  hlo_type type = operand_shape(op, 0)->type;
  if (!type_is(type, KINDS_REAL) || !type_is(operand_shape(op, 1)->type, KINDS_INTEGER))
    return NULL;
  for (size_t i = 0; i < 2; i++)
    if (op->shape->elements[i]->type != operand_shape(op, i)->type ||
        operand_shape(op, 2 + i)->type != operand_shape(op, i)->type)
      return NULL;
  argmax_kernel argmax = {
      {.kind = "argmax", run_argmax}, .axis = (int)op->dimensions.at[0], .op = op};
  if (!fill_table(&argmax, op->callees[0])) return NULL;
  argmax.index_type = operand_shape(op, 1)->type;
  if (type_size(argmax.index_type) >= sizeof(int32_t)) argmax.kernel.implied_iotas = 1 << 1;
  argmax.worse = always_takes(&argmax, LOWER, 0) ? LOWER : HIGHER;
  if (!always_takes(&argmax, argmax.worse, 0) ||
      !always_takes(&argmax, HIGHER - argmax.worse, TAKES_BOTH))
    return NULL;
  argmax.type = type == HLO_F32 || type_size(type) < 4 ? HLO_F32 : HLO_F64;
  argmax.best_row = argmax.type == HLO_F32 ? isa->best_row_f32 : isa->best_row_f64;
  argmax.convert = convert_unless_equal(memory, isa, type, argmax.type);
  argmax.best = tile_reducer_for(isa, argmax.worse == LOWER ? OP_MAXIMUM : OP_MINIMUM, argmax.type);
  return arena_copy(memory, &argmax, 1, sizeof argmax);
}

struct best_of_rows {
  const argmax_kernel *argmax;
  int result;
  const void *initial_index;
};

const best_of_rows *prepare_best_of_rows(arena *memory, const array_kernel *argmax, int result,
                                         const void *initial_index) {
  best_of_rows made = {(const argmax_kernel *)argmax, result, initial_index};
  return made.argmax->convert ? NULL : arena_copy(memory, &made, 1, sizeof made);
}

void find_best_of_rows(const best_of_rows *self, void *out, const void *in, const void *initial,
                       int64_t rows, int64_t columns) {
  argmax_kernel argmax = *self->argmax;
  argmax.axis = 1;
  array_view operands[4], results[2];
  argmax_job job;
  for (int k = 0; k < 2; k++) {
    hlo_type type = k ? argmax.index_type : argmax.type;
    view_set_dense(&operands[k], k ? NULL : (void *)in, type, (int64_t[]){rows, columns}, 2);
    view_begin(&operands[2 + k], k ? self->initial_index : initial, type);
    view_begin(&results[k], k == self->result ? out : NULL, type);
    list_lines(&job.lines[k], &operands[k], 1);
  }
  view_assign(&job.values, &job.lines[0]);
  job.argmax = &argmax;
  job.call = &(kernel_call){.operands = operands, .results = results};
  job.length = columns;
  job.step = 1;
  job.initial = value_at(argmax.type, initial, 0);
  fold_lines(&job, 0, 0, rows);
}
