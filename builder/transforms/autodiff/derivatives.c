/* The public derivatives: their options, and the parameters and results that they add. */
#include "dynhlo/transforms.h"

#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/flat/rules.h"
#include "builder/transforms/vmap/batching.h"

static bool holds_kind(const hlo_shape *shape, unsigned kinds) {
  for (size_t i = 0; i < shape->count; i++)
    if (holds_kind(shape->elements[i], kinds)) return true;
  return type_is(shape->type, kinds);
}

static void check_wrt(const hlo_computation *function, const int64_t *wrt, size_t count) {
  bool *is_listed = NEW_ARRAY(scratch(), bool, function->parameter_count);
  check_array_argument(wrt, count, MAX_TUPLE_LEAVES, "parameter numbers");
  for (size_t i = 0; i < count; i++) {
    if (wrt[i] < 0 || (size_t)wrt[i] >= function->parameter_count)
      fail(HLO_INVALID, "%s has %zu parameters, so it has no parameter %" PRId64, function->name,
           function->parameter_count, wrt[i]);
    const hlo_shape *shape = function->parameters[wrt[i]]->shape;
    if (!holds_kind(shape, KINDS_INEXACT))
      fail(HLO_INVALID,
           "parameter %" PRId64 " of %s is %s, but a derivative needs float or complex numbers",
           wrt[i], function->name, shape_string(shape));
    if (is_listed[wrt[i]]) fail(HLO_INVALID, "parameter %" PRId64 " is listed twice", wrt[i]);
    is_listed[wrt[i]] = true;
  }
}

/* The caller's options, checked, with `wrt` written out. */
static hlo_derivative_options read_options(hlo_builder *builder, const hlo_computation *function,
                                           const hlo_derivative_options *given) {
  check_computation(builder, function);
  hlo_derivative_options options;
  options_read(&options, sizeof options, given);
  check_count("the batch", options.batch);
  check_count("the trip bound", options.trip_bound);
  check_wrt(function, options.wrt, options.wrt_count);
  if (options.wrt_count) return options;
  int64_t *all = NEW_ARRAY(scratch(), int64_t, function->parameter_count);
  for (size_t p = 0; p < function->parameter_count; p++)
    if (holds_kind(function->parameters[p]->shape, KINDS_INEXACT))
      all[options.wrt_count++] = (int64_t)p;
  if (!options.wrt_count) fail(HLO_INVALID, "%s has no float or complex parameter", function->name);
  options.wrt = all;
  return options;
}

/* A new computation that starts with the parameters of a function. */
typedef struct derivative {
  sketch *sk;
  op_vector parameters;
  size_t *first_leaf; /* By parameter, and one more for the end. */
  duals inputs;
} derivative;

static derivative derivative_new(hlo_builder *builder, const hlo_computation *function,
                                 const char *kind) {
  derivative d = {.sk =
                      sketch_under(builder, arena_printf(scratch(), "%s_%s", kind, function->name)),
                  .first_leaf = NEW_ARRAY(scratch(), size_t, function->parameter_count + 1)};
  for (size_t p = 0; p < function->parameter_count; p++) {
    const hlo_op *old = function->parameters[p];
    APPEND(d.parameters, parameter_like(d.sk->builder, old, old->shape));
    op_vector_extend(&d.inputs.values, leaves_of(d.sk, d.parameters.at[p]));
    d.first_leaf[p + 1] = d.inputs.values.count;
  }
  d.inputs.tangents = op_vector_new(d.inputs.values.count);
  return d;
}

static op_vector of_parameter(const derivative *d, op_vector by_leaf, int64_t p) {
  return op_range(by_leaf, d->first_leaf[p], d->first_leaf[p + 1] - d->first_leaf[p]);
}

static op_vector add_parameter(derivative *d, const hlo_shape *shape, const char *name) {
  hlo_op *parameter = hlo_parameter(d->sk->builder, (int64_t)d->parameters.count, shape, name);
  APPEND(d->parameters, parameter);
  return leaves_of(d->sk, parameter);
}

static hlo_op *nest(sketch *sk, const hlo_shape *structure, op_vector leaves) {
  return nest_leaves(sk, structure, leaves, &(size_t){0});
}

static hlo_op *nest_with_zeros(sketch *sk, const hlo_shape *structure, duals leaves) {
  for (size_t i = 0; i < leaves.values.count; i++)
    if (!leaves.tangents.at[i]) leaves.tangents.at[i] = filled_as(sk, leaves.values.at[i], 0);
  return nest(sk, structure, leaves.tangents);
}

static const hlo_computation *forward_mode(hlo_builder *builder, const hlo_computation *function,
                                           const hlo_derivative_options *options) {
  derivative d = derivative_new(builder, function, "jvp");
  for (size_t k = 0; k < options->wrt_count; k++) {
    const hlo_op *primal = d.parameters.at[options->wrt[k]];
    op_vector given = add_parameter(
        &d, primal->shape, primal->name ? arena_printf(scratch(), "d_%s", primal->name) : NULL);
    require_sizes_of(d.sk, given, of_parameter(&d, d.inputs.values, options->wrt[k]), "tangent");
    for (size_t i = 0; i < given.count; i++)
      of_parameter(&d, d.inputs.tangents, options->wrt[k]).at[i] = given.at[i];
  }
  derivative_mode mode = {.tally = &(work_tally){0}};
  duals out = differentiate_function(d.sk, mode, function, d.inputs);
  const hlo_shape *structure = function->root->shape;
  hlo_op *value = nest(d.sk, structure, out.values);
  return hlo_build_computation(
      d.sk->builder, hlo_tuple(d.sk->builder, OPS(value, nest_with_zeros(d.sk, structure, out))));
}

/* Without `takes_cotangent`, the result is one scalar, whose cotangent is 1. */
static op_vector add_seeds(derivative *d, const hlo_shape *result, bool takes_cotangent) {
  if (takes_cotangent) return add_parameter(d, result, "cotangent");
  return leaves_of(d->sk, hlo_constant_float(d->sk->builder, leaf_shapes(result).at[0]->type, 1));
}

/* These two give the function's value, and turn the inputs' tangents into their cotangents. */
static op_vector reverse_by_transposing(derivative *d, const hlo_computation *function,
                                        int64_t trip_bound, bool takes_cotangent) {
  sketch *sk = d->sk;
  derivative_mode mode = {.is_reverse = true, .trip_bound = trip_bound, .tally = &(work_tally){0}};
  duals out = differentiate_function(sk, mode, function, d->inputs);
  op_vector seeds =
      add_seeds(d, nest(sk, function->root->shape, out.values)->shape, takes_cotangent);
  require_sizes_of(sk, seeds, out.values, "cotangent");
  for (size_t i = 0; i < seeds.count; i++) add_cotangent(sk, out.tangents.at[i], seeds.at[i]);
  transpose_sketch(sk);
  for (size_t i = 0; i < d->inputs.values.count; i++)
    d->inputs.tangents.at[i] = cotangent_of(sk, d->inputs.tangents.at[i]);
  return out.values;
}

static op_vector reverse_by_rule(derivative *d, const hlo_computation *function,
                                 const hlo_computation *rule, bool takes_cotangent) {
  op_vector seeds = add_seeds(d, function->root->shape, takes_cotangent), operands = {0};
  shape_list shapes = leaf_shapes(function->root->shape);
  op_vector_extend(&operands, d->inputs.values);
  for (size_t i = 0; i < seeds.count; i++)
    if (is_inexact(seeds.at[i]->shape)) APPEND(operands, seeds.at[i]);
  for (size_t i = 0; i < d->inputs.values.count; i++)
    if (d->inputs.tangents.at[i]) PUSH(scratch(), shapes, d->inputs.values.at[i]->shape);
  op_vector results = call_rule_on(d->sk, rule, operands, shapes);
  require_sizes_of(d->sk, seeds, results, "cotangent");
  for (size_t i = 0, next = seeds.count; i < d->inputs.values.count; i++)
    if (d->inputs.tangents.at[i])
      d->inputs.tangents.at[i] = resize_as(d->sk, results.at[next++], d->inputs.values.at[i]);
  return op_range(results, 0, seeds.count);
}

static const hlo_computation *reverse_mode(hlo_builder *builder, const hlo_computation *function,
                                           const hlo_derivative_options *options,
                                           bool takes_cotangent) {
  derivative d = derivative_new(builder, function, takes_cotangent ? "vjp" : "grad");
  sketch *sk = d.sk;
  for (size_t k = 0; k < options->wrt_count; k++)
    for (size_t i = d.first_leaf[options->wrt[k]]; i < d.first_leaf[options->wrt[k] + 1]; i++)
      if (is_inexact(d.inputs.values.at[i]->shape))
        d.inputs.tangents.at[i] = tangent_placeholder(sk, d.inputs.values.at[i]);
  const hlo_computation *rule = vjp_of_whole(builder, function, d.inputs.tangents);
  op_vector values =
      rule ? reverse_by_rule(&d, function, rule, takes_cotangent)
           : reverse_by_transposing(&d, function, options->trip_bound, takes_cotangent);
  op_vector results = {0};
  APPEND(results, takes_cotangent ? nest(sk, function->root->shape, values) : values.at[0]);
  for (size_t k = 0; k < options->wrt_count; k++) {
    int64_t p = options->wrt[k];
    duals leaves = {of_parameter(&d, d.inputs.values, p), of_parameter(&d, d.inputs.tangents, p)};
    APPEND(results, nest_with_zeros(sk, function->parameters[p]->shape, leaves));
  }
  return sketch_close(sk, results);
}

/* Maps a derivative over the parameters that it has beyond its function's. */
static const hlo_computation *over_seeds(hlo_builder *builder, const hlo_computation *linear,
                                         const hlo_computation *function, int64_t size,
                                         bool is_dynamic) {
  int64_t *axes = NEW_ARRAY(scratch(), int64_t, linear->parameter_count);
  for (size_t p = 0; p < function->parameter_count; p++) axes[p] = HLO_NOT_MAPPED;
  return batched_computation(builder, linear,
                             &(batch_plan){size, is_dynamic, axes, .shares_primal = true});
}

static const hlo_computation *jvp(hlo_builder *builder, const hlo_computation *function,
                                  hlo_derivative_options options) {
  const hlo_computation *single = forward_mode(builder, function, &options);
  return options.batch ? over_seeds(builder, single, function, options.batch, false) : single;
}

const hlo_computation *hlo_jvp(hlo_builder *builder, const hlo_computation *function,
                               const hlo_derivative_options *options) {
  RETURN_COMPUTATION(builder, jvp(builder, function, read_options(builder, function, options)));
}

static const hlo_computation *vjp(hlo_builder *builder, const hlo_computation *function,
                                  hlo_derivative_options options) {
  return reverse_mode(builder, function, &options, true);
}

const hlo_computation *hlo_vjp(hlo_builder *builder, const hlo_computation *function,
                               const hlo_derivative_options *options) {
  RETURN_COMPUTATION(builder, vjp(builder, function, read_options(builder, function, options)));
}

static const hlo_computation *gradient(hlo_builder *builder, const hlo_computation *function,
                                       hlo_derivative_options options) {
  const hlo_shape *result = function->root->shape;
  while (result->count == 1) result = result->elements[0];
  if (!shape_is_scalar(result) || !type_is(result->type, KIND_FLOAT))
    fail(HLO_INVALID, "a gradient needs a float scalar, but %s returns %s", function->name,
         shape_string(function->root->shape));
  return reverse_mode(builder, function, &options, false);
}

const hlo_computation *hlo_grad(hlo_builder *builder, const hlo_computation *function,
                                const hlo_derivative_options *options) {
  RETURN_COMPUTATION(builder,
                     gradient(builder, function, read_options(builder, function, options)));
}

/* ---- Jacobians: a derivative mapped over a basis, with a row per element of its seeds ---- */

typedef struct basis {
  op_vector arrays;
  form *elements;   /* By array: its elements, as one dimension. */
  hlo_op **offsets; /* By array: its first row. */
  batch_axis rows;
} basis;

static basis basis_of(sketch *sk, op_vector arrays) {
  basis base = {
      arrays, NEW_ARRAY(scratch(), form, arrays.count), op_vector_new(arrays.count).at, {.sk = sk}};
  hlo_op *total = s32_constant(sk->builder, 0);
  bool is_dynamic = false;
  for (size_t i = 0; i < arrays.count; i++) {
    if (!is_inexact(arrays.at[i]->shape)) continue;
    form whole = form_of(sk, arrays.at[i]);
    base.elements[i].shape.type = whole.shape.type;
    form_append_merged(sk, &base.elements[i], &whole, 0, whole.shape.rank);
    base.offsets[i] = total;
    total = hlo_add(sk->builder, total, form_size(sk, &base.elements[i], 0));
    is_dynamic |= whole.shape.dynamic != 0;
    if ((base.rows.bound += base.elements[i].shape.dims[0]) > MAX_DYNAMIC_BOUND)
      fail(HLO_LIMIT, "the Jacobian has more rows or columns than fit in s32");
  }
  if (is_dynamic) base.rows.size = run_size_of(sk, total);
  return base;
}

static op_vector basis_vectors(sketch *sk, const basis *base) {
  op_vector vectors = op_vector_new(base->arrays.count);
  for (size_t i = 0; i < vectors.count; i++) {
    hlo_op *array = base->arrays.at[i];
    if (!shape_is_array(array->shape)) {
      vectors.at[i] = hlo_after_all(sk->builder, NULL, 0);
      continue;
    }
    form one = form_of(sk, array), all = with_axis(base->rows, &one);
    vectors.at[i] = filled_form(sk, &all, 0);
    if (!base->offsets[i]) continue;
    form flat = with_axis(base->rows, &base->elements[i]);
    hlo_op *own_row = hlo_add(sk->builder, iota_of_form(sk, &flat, 1), base->offsets[i]);
    hlo_op *is_own = hlo_eq(sk->builder, iota_of_form(sk, &flat, 0), own_row);
    vectors.at[i] = reshape_to_form(sk, converted(sk, is_own, array->shape->type), &all);
  }
  return vectors;
}

/* The rows of `mapped` that belong to array `i`, with its dimensions first or last. */
static hlo_op *jacobian_block(sketch *sk, const basis *base, size_t i, hlo_op *mapped,
                              bool seed_first) {
  hlo_builder *b = sk->builder;
  if (!shape_is_array(mapped->shape) || !shape_is_array(base->arrays.at[i]->shape))
    return hlo_after_all(b, NULL, 0);
  form all = form_of(sk, mapped), block = form_of(sk, base->arrays.at[i]);
  int seed_rank = block.shape.rank;
  block.shape.type = all.shape.type;
  for (int d = 1; d < all.shape.rank; d++) form_append(&block, &all, d);
  hlo_op *result = filled_form(sk, &block, 0);
  if (base->offsets[i]) {
    const form *own = &base->elements[i];
    hlo_op *limit = hlo_add(b, base->offsets[i], form_size(sk, own, 0));
    hlo_op *rows = hlo_slice_range_in_dim(b, mapped, base->offsets[i], limit, NULL, 0);
    result =
        reshape_to_form(sk, resize_along(sk, rows, 0, own->shape.dims[0], own->sizes[0]), &block);
  }
  if (seed_first) return converted(sk, result, base->arrays.at[i]->shape->type);
  int64_t order[MAX_RANK];
  for (int d = 0; d < block.shape.rank; d++) order[d] = (d + seed_rank) % block.shape.rank;
  return hlo_transpose(b, result, order, (size_t)block.shape.rank);
}

/* A real parameter's cotangent is real, so it keeps only half of a complex derivative. */
static bool reverse_mode_suffices(const hlo_computation *function,
                                  const hlo_derivative_options *options) {
  if (!holds_kind(function->root->shape, KIND_COMPLEX)) return true;
  for (size_t k = 0; k < options->wrt_count; k++)
    if (holds_kind(function->parameters[options->wrt[k]]->shape, KIND_FLOAT)) return false;
  return true;
}

static const hlo_computation *jacobian(hlo_builder *builder, const hlo_computation *function,
                                       hlo_derivative_options options) {
  options.reverse = options.reverse && reverse_mode_suffices(function, &options);
  const hlo_computation *linear =
      options.reverse ? vjp(builder, function, options) : forward_mode(builder, function, &options);
  derivative d = derivative_new(builder, function, "jacobian");
  sketch *sk = d.sk;
  op_vector inputs = {0}, outputs = {0}, operands = op_range(d.parameters, 0, d.parameters.count),
            wrt = {0};
  for (size_t k = 0; k < options.wrt_count; k++) {
    APPEND(wrt, d.parameters.at[options.wrt[k]]);
    op_vector_extend(&inputs, of_parameter(&d, d.inputs.values, options.wrt[k]));
  }
  /* Reverse mode runs the function once more only if the sizes of its result vary. */
  const hlo_shape *result = linear->root->shape->elements[0];
  if (options.reverse)
    outputs =
        shape_has_dynamic(result)
            ? emit_routine(sk, flat_form_of(builder, function, &(work_tally){0}), d.inputs.values)
            : leaves_of(sk, sketch_placeholder(sk, result));
  basis base = basis_of(sk, options.reverse ? outputs : inputs);
  op_vector seeds = basis_vectors(sk, &base);
  for (size_t p = function->parameter_count, next = 0; p < linear->parameter_count; p++)
    APPEND(operands, nest_leaves(sk, linear->parameters[p]->shape, seeds, &next));
  linear = over_seeds(builder, linear, function, base.rows.bound, base.rows.size);
  hlo_op *value = hlo_inline(sk->builder, linear, operands.at, operands.count);
  op_vector all = leaves_of(sk, value);
  size_t output_count = leaves_of(sk, hlo_get_tuple_element(sk->builder, value, 0)).count;
  hlo_op **mapped = all.at + output_count;

  const hlo_shape *inner =
      (wrt.count == 1 ? wrt.at[0] : hlo_tuple(sk->builder, wrt.at, wrt.count))->shape;
  op_vector by_output = op_vector_new(output_count), blocks = op_vector_new(inputs.count);
  for (size_t o = 0; o < output_count; o++) {
    for (size_t i = 0; i < inputs.count; i++)
      blocks.at[i] = options.reverse ? jacobian_block(sk, &base, o, mapped[i], true)
                                     : jacobian_block(sk, &base, i, mapped[o], false);
    by_output.at[o] = nest(sk, inner, blocks);
  }
  return hlo_build_computation(sk->builder, nest(sk, result, by_output));
}

const hlo_computation *hlo_jacobian(hlo_builder *builder, const hlo_computation *function,
                                    const hlo_derivative_options *options) {
  RETURN_COMPUTATION(builder,
                     jacobian(builder, function, read_options(builder, function, options)));
}

static const hlo_computation *hessian(hlo_builder *builder, const hlo_computation *function,
                                      hlo_derivative_options options) {
  options.reverse = true;
  const hlo_computation *first = jacobian(builder, function, options);
  options.reverse = false;
  return jacobian(builder, first, options);
}

const hlo_computation *hlo_hessian(hlo_builder *builder, const hlo_computation *function,
                                   const hlo_derivative_options *options) {
  RETURN_COMPUTATION(builder, hessian(builder, function, read_options(builder, function, options)));
}

static hlo_op *stop_gradient(hlo_builder *builder, hlo_op *operand) {
  return hlo_custom_call(builder, "stop_gradient", &operand, 1, checked_shape(builder, operand),
                         NULL);
}

hlo_op *hlo_stop_gradient(hlo_builder *builder, hlo_op *operand) {
  RETURN_OP(builder, stop_gradient(builder, operand));
}
