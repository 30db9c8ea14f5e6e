/* Ops that transforms see as the simpler ops that they amount to. */
#include "builder/transforms/flat/flat.h"

#include "interp/custom_calls/custom_call.h"

#include <string.h>

typedef hlo_op *lowering(sketch *sk, const hlo_op *op, op_vector x);

static hlo_type at_least_f32(hlo_type type) { return type == HLO_F64 ? HLO_F64 : HLO_F32; }

/* The builder writes a bitcast out as reshapes and transposes. */
static hlo_op *lower_bitcast(sketch *sk, const hlo_op *op, op_vector x) {
  return hlo_copy_op(sk->builder, op, x.at, x.count, NULL, NULL);
}

/* The dynamic dimensions of bound 1 that a reshape drops. */
static uint32_t dropped_dimensions(const hlo_op *op, const hlo_shape *operand) {
  return operand->dynamic ? reshape_dropped_dimensions(op) & operand->dynamic : 0;
}

/* An empty one empties the result's first `<=` dimension, which would be another once mapped. */
static hlo_op *lower_dropping_reshape(sketch *sk, const hlo_op *op, op_vector x) {
  form given = form_of(sk, x.at[0]), filled = given;
  int_list dropped = dimensions_in(dropped_dimensions(op, x.at[0]->shape));
  for (size_t i = 0; i < dropped.count; i++) form_set(&filled, dropped.at[i], 1, NULL);
  hlo_op reshape = prototype_of(op), *operand = resize_to_form(sk, x.at[0], &filled);
  hlo_op *result = builder_add_on(sk->builder, &reshape, &operand, 1);
  if (!op->shape->dynamic) return result;
  int first = __builtin_ctz(op->shape->dynamic);
  hlo_op *size = hlo_get_dimension_size(sk->builder, result, first);
  for (size_t i = 0; i < dropped.count; i++)
    size = hlo_mul(sk->builder, size, form_size(sk, &given, dropped.at[i]));
  return hlo_set_dimension_size(sk->builder, result, size, first);
}

/* Each scale serves a block of elements. */
static hlo_op *times_scales(sketch *sk, hlo_op *x, hlo_op *scales, hlo_type type) {
  form whole = {.shape = shape_array(type, x->shape->dims, (size_t)x->shape->rank)};
  if (scales->shape->rank) x = resize_to_form(sk, x, &whole);
  for (int d = 0; d < scales->shape->rank; d++) {
    int64_t blocks = scales->shape->dims[d];
    form positions = {.shape = shape_array(HLO_S32, &whole.shape.dims[d], 1)};
    hlo_op *block_size = s32_constant(sk->builder, blocks ? whole.shape.dims[d] / blocks : 1);
    scales = hlo_take(sk->builder, resize_along(sk, scales, d, blocks, NULL),
                      hlo_div(sk->builder, iota_of_form(sk, &positions, 0), block_size), d);
  }
  return hlo_mul(sk->builder, converted(sk, x, type), converted(sk, scales, type));
}

static hlo_op *lower_scaled_dot(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_type type = at_least_f32(op->shape->type);
  hlo_op dot = prototype_of(op), *left = times_scales(sk, x.at[0], x.at[2], type);
  dot.opcode = OP_DOT;
  return builder_add_on(sk->builder, &dot, OPS(left, times_scales(sk, x.at[1], x.at[3], type)));
}

/* ---- Batch normalization ---- */

typedef struct normalizer {
  sketch *sk;
  form whole;
  int64_t feature;
} normalizer;

static hlo_op *per_element(const normalizer *n, hlo_op *vector) {
  return broadcast_to_form(n->sk, vector, INTS(n->feature), &n->whole);
}

static hlo_op *sum_per_feature(const normalizer *n, hlo_op *x) {
  return sum_dimensions(n->sk, x, first_dimensions(x->shape->rank) & ~only_dimension(n->feature));
}

static hlo_op *mean_of_sums(const normalizer *n, hlo_op *sums) {
  for (int d = 0; d < n->whole.shape.rank; d++)
    if (d != n->feature)
      sums = hlo_div(n->sk->builder, sums,
                     converted(n->sk, form_size(n->sk, &n->whole, d), sums->shape->type));
  return sums;
}

static normalizer tie_features(sketch *sk, int64_t feature, op_vector x) {
  for (size_t i = 1; i < x.count; i++) {
    hlo_op *other = x.at[i];
    if (other->shape->rank == 1)
      other = broadcast_at_bounds(sk->builder, other, x.at[0]->shape, &feature);
    x.at[0] = hlo_tie(sk->builder, x.at[0], other);
  }
  form whole = form_of(sk, x.at[0]);
  for (size_t i = 1; i < x.count; i++)
    x.at[i] = x.at[i]->shape->rank == 1
                  ? resize_along(sk, x.at[i], 0, whole.shape.dims[feature], whole.sizes[feature])
                  : resize_to_form(sk, x.at[i], &whole);
  return (normalizer){sk, whole, feature};
}

static hlo_op *normalized(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_builder *b = sk->builder;
  normalizer n = tie_features(sk, op->batch_norm.feature_index, x);
  bool trains = op->opcode == OP_BATCH_NORM_TRAINING,
       is_gradient = op->opcode == OP_BATCH_NORM_GRAD;
  hlo_op *mean = trains ? mean_of_sums(&n, sum_per_feature(&n, x.at[0])) : x.at[3 - is_gradient];
  hlo_op *centred = hlo_sub(b, x.at[0], per_element(&n, mean));
  hlo_op *variance = trains ? mean_of_sums(&n, sum_per_feature(&n, hlo_mul(b, centred, centred)))
                            : x.at[4 - is_gradient];
  hlo_op *inverse =
      hlo_rsqrt(b, hlo_add(b, variance, filled_as(sk, variance, op->batch_norm.epsilon)));
  hlo_op *gain = per_element(&n, hlo_mul(b, x.at[1], inverse));
  if (!is_gradient) {
    hlo_op *result = hlo_add(b, hlo_mul(b, centred, gain), per_element(&n, x.at[2]));
    return trains ? hlo_tuple(b, OPS(result, mean, variance)) : result;
  }
  hlo_op *of_offset = sum_per_feature(&n, x.at[4]);
  hlo_op *of_scale = hlo_mul(b, sum_per_feature(&n, hlo_mul(b, x.at[4], centred)), inverse);
  hlo_op *slope = per_element(&n, mean_of_sums(&n, hlo_mul(b, of_scale, inverse)));
  hlo_op *shared =
      hlo_add(b, per_element(&n, mean_of_sums(&n, of_offset)), hlo_mul(b, centred, slope));
  return hlo_tuple(b, OPS(hlo_mul(b, hlo_sub(b, x.at[4], shared), gain), of_scale, of_offset));
}

/* Sums and counts would overflow a narrow type, though the results fit. */
static hlo_op *lower_batch_norm(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_type type = x.at[0]->shape->type;
  for (size_t i = 0; i < x.count; i++) x.at[i] = converted(sk, x.at[i], at_least_f32(type));
  op_vector results = leaves_of(sk, normalized(sk, op, x));
  for (size_t i = 0; i < results.count; i++)
    results.at[i] = converted(sk, results.at[i],
                              (results.count > 1 ? op->shape->elements[i] : op->shape)->type);
  return nest_leaves(sk, op->shape, results, &(size_t){0});
}

/* ---- scan, as a while ---- */

/* The state is the turn, the length, the inputs, the stacked outputs and the carries. */
enum { TURN, LENGTH, FIRST_INPUT };

/* Every row takes the sizes of the first turn's. */
static hlo_op *put_output(sketch *sk, hlo_op *stack, hlo_op *turn, hlo_op *index, hlo_op *row) {
  form so_far = form_of(sk, stack), kept = form_of(sk, row);
  hlo_op *is_first = hlo_eq(sk->builder, turn, s32_constant(sk->builder, 0));
  for (int d = 0; d < kept.shape.rank; d++) {
    if (!so_far.sizes[d + 1]) continue;
    hlo_op *size =
        hlo_select(sk->builder, is_first, form_size(sk, &kept, d), form_size(sk, &so_far, d + 1));
    form_set(&kept, d, kept.shape.dims[d], run_size_of(sk, size));
  }
  return row_stack_put(sk, stack, index, resize_to_form(sk, row, &kept), false);
}

/* Cuts a stack to its rows. With none, its other dimensions have their bounds. */
static hlo_op *finished_output(sketch *sk, hlo_op *stack, int64_t bound, run_size *length) {
  hlo_builder *b = sk->builder;
  form kept = form_of(sk, stack);
  form_set(&kept, 0, bound, length);
  hlo_op *is_empty = hlo_eq(b, form_size(sk, &kept, 0), s32_constant(b, 0));
  for (int d = 1; d < kept.shape.rank; d++)
    if (kept.sizes[d])
      kept.sizes[d] = run_size_of(sk, hlo_select(b, is_empty, s32_constant(b, kept.shape.dims[d]),
                                                 form_size(sk, &kept, d)));
  return resize_to_form(sk, stack, &kept);
}

static const hlo_computation *scan_body(sketch *outer, const hlo_op *op, op_vector state,
                                        size_t inputs, size_t outputs) {
  op_vector in, operands = {0};
  sketch *sk = sketch_open(outer->builder, op->callees[0]->name, state, &in);
  hlo_builder *b = sk->builder;
  hlo_op *next = hlo_add(b, in.at[TURN], s32_constant(b, 1));
  hlo_op *row = op->scan.is_reverse ? hlo_sub(b, in.at[LENGTH], next) : in.at[TURN];
  size_t first_output = FIRST_INPUT + inputs, first_carry = first_output + outputs;
  for (size_t i = 0; i < inputs; i++)
    APPEND(operands, row_stack_get(sk, in.at[FIRST_INPUT + i], row));
  for (size_t i = inputs; i < op->operand_count; i++)
    APPEND(operands, nest_leaves(sk, operand_shape(op, i), in, &first_carry));
  op_vector results = leaves_of(sk, hlo_call(b, op->callees[0], operands.at, operands.count));
  for (size_t i = 0; i < results.count; i++) {
    hlo_op **slot = &in.at[first_output + i];
    *slot = i < outputs ? put_output(sk, *slot, in.at[TURN], row, results.at[i]) : results.at[i];
  }
  in.at[TURN] = next;
  return sketch_close(sk, in);
}

static hlo_op *lower_scan(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_builder *b = sk->builder;
  int64_t along = op->dimensions.at[0], bound = x.at[0]->shape->dims[along];
  const hlo_shape *slice = op->callees[0]->root->shape;
  size_t inputs = op->operand_count - (size_t)op->scan.carry_count;
  size_t outputs = (shape_is_tuple(slice) ? slice->count : 1) - (size_t)op->scan.carry_count;
  op_vector state = op_vector_new(FIRST_INPUT), in;
  state.at[TURN] = s32_constant(b, 0);
  state.at[LENGTH] = s32_constant(b, bound);
  bool is_dynamic = false;
  for (size_t i = 0; i < inputs; i++) {
    form rows = form_of(sk, x.at[i]);
    is_dynamic |= rows.sizes[along] != NULL;
    state.at[LENGTH] = hlo_min(b, state.at[LENGTH], form_size(sk, &rows, along));
    APPEND(state, resize_along(sk, move_dimension(sk, x.at[i], along, 0), 0, greater(bound, 1),
                               rows.sizes[along]));
  }
  run_size *length = is_dynamic ? run_size_of(sk, state.at[LENGTH]) : NULL;
  for (size_t i = 0; i < outputs; i++)
    APPEND(state, row_stack_new(sk, shape_is_tuple(slice) ? slice->elements[i] : slice,
                                greater(bound, 1), length));
  op_vector_extend(&state, op_range(x, inputs, x.count - inputs));

  sketch *test = sketch_open(b, "steps_remain", state, &in);
  const hlo_computation *condition =
      hlo_build_computation(test->builder, hlo_lt(test->builder, in.at[TURN], in.at[LENGTH]));
  state = flat_while(sk, condition, scan_body(sk, op, state, inputs, outputs), state);
  size_t next = FIRST_INPUT + inputs;
  for (size_t i = next; i < next + outputs; i++)
    state.at[i] = move_dimension(sk, finished_output(sk, state.at[i], bound, length), 0, along);
  return nest_leaves(sk, op->shape, state, &next);
}

/* ---- Custom-calls ---- */

static hlo_op *lower_trsm(sketch *sk, const hlo_op *op, op_vector x) {
  int letter = lapack_option(op, "trans_x");
  builder_set_checks(sk->builder, op->size_checks);
  hlo_op *solution =
      hlo_triangular_solve(sk->builder, x.at[0], x.at[1], lapack_option(op, "side") == 'L',
                           lapack_option(op, "uplo") == 'L', lapack_option(op, "diag") == 'U',
                           letter == 'T'   ? HLO_TRANSPOSE
                           : letter == 'C' ? HLO_ADJOINT
                                           : HLO_NO_TRANSPOSE);
  builder_trust_sizes(sk->builder);
  return solution;
}

static hlo_op *lower_top_k(sketch *sk, const hlo_op *op, op_vector x) {
  const hlo_shape *values = op->shape->elements[0];
  return hlo_top_k(sk->builder, x.at[0], values->dims[values->rank - 1], true);
}

static hlo_op *lower_pad_to_static(sketch *sk, const hlo_op *op, op_vector x) {
  form actual = form_of(sk, x.at[0]), bounds = {.shape = *op->shape->elements[0]};
  op_vector results = {0};
  APPEND(results, resize_to_form(sk, x.at[0], &bounds));
  for (int d = 0; d < actual.shape.rank; d++) APPEND(results, form_size(sk, &actual, d));
  return hlo_tuple(sk->builder, results.at, results.count);
}

bool is_full_size(hlo_builder *builder, const hlo_op *size, int64_t bound) {
  return inference_element(builder_inference(builder), size, 0).lower >= bound;
}

static hlo_op *lower_slice_to_dynamic(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_op *result = x.at[0];
  for (int d = 0; d < op->shape->rank; d++)
    if (dim_is_dynamic(op->shape, d) ||
        !is_full_size(sk->builder, op->operands[1 + d], op->shape->dims[d]))
      result = hlo_set_dimension_size(sk->builder, result, x.at[1 + d], d);
    else
      result = resize_along(sk, result, d, op->shape->dims[d], NULL);
  return result;
}

/* TensorFlow's convolution and reduce-window, whose SAME padding follows the actual sizes. */
static hlo_op *lower_same_padding(sketch *sk, const hlo_op *op, op_vector x) {
  bool convolves = op->callee_count == 0;
  hlo_op plain = prototype_of(op), *result;
  plain.opcode = convolves ? OP_CONVOLUTION : OP_REDUCE_WINDOW;
  plain.shape = &(hlo_shape){.type = op->shape->type};
  if (!convolves)
    result = add_same_reduce_window(sk->builder, &plain, x.at, x.count);
  else if (op->custom.padding_type == PADDING_SAME)
    result = add_same_convolution(sk->builder, &plain, x.at[0], x.at[1]);
  else
    result = builder_add_on(sk->builder, &plain, x.at, x.count);
  return hlo_conform(sk->builder, result, op->shape);
}

static hlo_op *lower_same_scatter(sketch *sk, const hlo_op *op, op_vector x) {
  hlo_op plain = prototype_of(op);
  plain.opcode = OP_SELECT_AND_SCATTER;
  window_dimension *along = arena_copy(scratch(), op->window.at, op->window.count, sizeof *along);
  plain.window.at = along;
  uint32_t varying = set_same_paddings(along, x.at[0]->shape);
  hlo_op *operands = hlo_tuple(sk->builder, x.at, x.count);
  return hlo_conform(sk->builder, scatter_by_padding(sk->builder, &plain, along, varying, operands),
                     op->shape);
}

static lowering *custom_call_lowering(const hlo_op *op) {
  static lowering *const by_target[TARGET_COUNT] = {
      [TARGET_CONVOLUTION_FORWARD] = lower_same_padding,
      [TARGET_PAD_TO_STATIC] = lower_pad_to_static,
      [TARGET_REDUCE_WINDOW_SAME] = lower_same_padding,
      [TARGET_SELECT_AND_SCATTER_SAME] = lower_same_scatter,
      [TARGET_SLICE_TO_DYNAMIC] = lower_slice_to_dynamic,
      [TARGET_TOP_K] = lower_top_k,
      [TARGET_TRSM] = lower_trsm};
  target_id target = op_target(op);
  /* The verifier takes a custom-call's shapes on trust; rules do not check them again. */
  if (by_target[target] || target_is(target, LAPACK) || target == TARGET_STOP_GRADIENT)
    custom_call_check(op, NULL);
  return by_target[target];
}

static lowering *const lowerings[OPCODE_COUNT] = {
    [OP_BATCH_NORM_GRAD] = lower_batch_norm,     [OP_BATCH_NORM_INFERENCE] = lower_batch_norm,
    [OP_BATCH_NORM_TRAINING] = lower_batch_norm, [OP_BITCAST] = lower_bitcast,
    [OP_SCALED_DOT] = lower_scaled_dot,          [OP_SCAN] = lower_scan};

static hlo_op *lower_gained_marks(sketch *sk, const hlo_op *op, op_vector x) {
  return copy_keeping_meaning(sk->builder, op, x.at);
}

/* Whether the `<=` that flattening adds to the equation's inputs could change what it gives. */
static bool must_keep_meaning(hlo_builder *builder, const equation *s, bool is_as_declared) {
  if (!op_has_size_rule(s->op)) return false;
  const hlo_shape **shapes = NEW_ARRAY(scratch(), const hlo_shape *, s->inputs.count);
  for (size_t i = 0; i < s->inputs.count; i++) shapes[i] = s->inputs.at[i]->shape;
  if (!marks_change_meaning(s->op, shapes)) return false;
  if (!is_as_declared) return true;
  const size_rule *rule = inference_size_rule(builder_inference(builder), s->op);
  for (size_t i = 0; i < rule->terms.count; i++)
    if (rule->terms.at[i]->kind == SIZE_CHOICE) return true;
  return false;
}

const hlo_computation *lowering_of(hlo_builder *builder, const equation *s, bool is_as_declared) {
  const hlo_op *op = s->op;
  lowering *lower = op->opcode == OP_CUSTOM_CALL ? custom_call_lowering(op) : lowerings[op->opcode];
  if (op->opcode == OP_RESHAPE && dropped_dimensions(op, s->inputs.at[0]->shape))
    lower = lower_dropping_reshape;
  if (must_keep_meaning(builder, s, is_as_declared)) lower = lower_gained_marks;
  if (!lower) return NULL;
  op_vector parameters;
  const op_source *outer = builder_set_source(builder, op->source);
  sketch *sk = sketch_with_parameters(builder, op_row(op)->name, s->inputs, &parameters);
  hlo_op *result = lower(sk, op, parameters);
  if (!shape_compatible(result->shape, op->shape))
    fail_at(op, HLO_INVALID, "its result is %s, but is declared as %s", shape_string(result->shape),
            shape_string(op->shape));
  builder_set_source(builder, outer);
  return hlo_build_computation(sk->builder, result);
}
