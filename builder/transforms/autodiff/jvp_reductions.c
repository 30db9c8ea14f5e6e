/* Forward rules of the ops that combine, choose or order elements. */
#include "builder/transforms/autodiff/derivatives.h"
#include "builder/transforms/flat/indexing.h"

static hlo_op *repeated_as(sketch *sk, hlo_op *element, const hlo_op *like) {
  form target = form_of(sk, like);
  return broadcast_to_form(sk, element, (int_list){0}, &target);
}

static hlo_op *masked(jvp_site *s, hlo_op *mask, hlo_op *x) {
  return hlo_select(s->b, mask, x, filled_as(s->sk, x, 0));
}

/* ---- reduce and reduce-window ---- */

static hlo_op *jvp_of_sum(jvp_site *s) {
  hlo_op *sum = s->dx[0] ? site_op_on(s, OPS(s->dx[0], filled_as(s->sk, s->x[1], 0))) : NULL;
  return tangent_sum(s->b, sum, s->dx[1] ? repeated_as(s->sk, s->dx[1], site_result(s)) : NULL);
}

static bool takes_extremum(const jvp_site *s) {
  opcode code = reducer_opcode(s->op->callees[0]);
  return (code == OP_MAXIMUM || code == OP_MINIMUM) && type_is(s->x[0]->shape->type, KIND_FLOAT);
}

static hlo_op *is_initial_value(jvp_site *s) {
  return hlo_eq(s->b, site_result(s), repeated_as(s->sk, s->x[1], site_result(s)));
}

static hlo_op *unless_initial_value(jvp_site *s, hlo_op *tangent) {
  hlo_op *initial = repeated_as(s->sk, tangent_or_zeros(s, 1), site_result(s));
  return hlo_select(s->b, is_initial_value(s), initial, tangent);
}

/* Equal elements take equal shares. */
static hlo_op *jvp_reduce_extremum(jvp_site *s) {
  sketch *sk = s->sk;
  hlo_op *x = s->x[0], *z = site_result(s);
  form whole = form_of(sk, x);
  uint32_t reduced = dimension_set(s->op->dimensions);
  int_list kept = dimensions_in(first_dimensions(whole.shape.rank) & ~reduced);
  hlo_op *is_chosen = hlo_eq(s->b, x, broadcast_to_form(sk, z, kept, &whole));
  hlo_op *count = sum_dimensions(sk, converted(sk, is_chosen, x->shape->type), reduced);
  hlo_op *sum = sum_dimensions(sk, masked(s, is_chosen, tangent_or_zeros(s, 0)), reduced);
  count = hlo_select(s->b, is_initial_value(s), filled_as(sk, z, 1), count);
  return unless_initial_value(s, hlo_div(s->b, sum, count));
}

hlo_op *jvp_reduce(jvp_site *s) {
  if (reducer_opcode(s->op->callees[0]) == OP_ADD) return jvp_of_sum(s);
  if (takes_extremum(s)) return jvp_reduce_extremum(s);
  return differentiate_instead(s, expand_reduce(s->b, s->equation));
}

/* In each window, the tangent of the element that `select` chooses, as in select-and-scatter. */
typedef struct window_choice {
  linear_call call;
  hlo_op *x, *tangent, *chosen;
  const hlo_computation *select;
  window window;
} window_choice;

static void transpose_window_choice(sketch *sk, linear_call *call) {
  window_choice *choice = (window_choice *)call;
  hlo_op *cotangent = cotangent_of(sk, choice->chosen);
  if (!cotangent) return;
  hlo_type type = cotangent->shape->type;
  const hlo_computation *callees[] = {choice->select, hlo_reducer(sk->builder, "add", type)};
  hlo_op op = op_calling(OP_SELECT_AND_SCATTER, callees, 2);
  op.window = choice->window;
  hlo_op *zero = hlo_constant_int(sk->builder, type, 0);
  hlo_op *spread = builder_add_on(sk->builder, &op, OPS(choice->x, cotangent, zero));
  add_cotangent(sk, choice->tangent, assume_sizes(sk, spread, choice->x));
}

/* Reduces triples of a key, a value and whether they are an element's. */
static const hlo_computation *chooser(hlo_builder *parent, const hlo_computation *select,
                                      hlo_type type) {
  hlo_builder *b = hlo_builder_new("choose", parent);
  hlo_op *p[6], *chosen[3];
  for (int i = 0; i < 6; i++)
    p[i] = hlo_parameter(b, i, &(hlo_shape){.type = i % 3 == 2 ? HLO_PRED : type}, NULL);
  hlo_op *wins = hlo_and(b, p[2], hlo_inline(b, select, OPS(p[0], p[3])));
  hlo_op *keeps_first = hlo_or(b, wins, hlo_not(b, p[5]));
  for (int i = 0; i < 3; i++) chosen[i] = hlo_select(b, keeps_first, p[i], p[3 + i]);
  return hlo_build_computation(b, hlo_tuple(b, chosen, 3));
}

static hlo_op *choose_in_windows(sketch *sk, hlo_op *x, hlo_op *values,
                                 const hlo_computation *select, window windows) {
  hlo_builder *b = sk->builder;
  form flags = form_of(sk, x);
  flags.shape.type = HLO_PRED;
  const hlo_computation *reducer = chooser(b, select, x->shape->type);
  hlo_op op = op_calling(OP_REDUCE_WINDOW, &reducer, 1),
         *zero = hlo_constant_int(b, x->shape->type, 0);
  op.window = windows;
  hlo_op *triples = builder_add_on(
      b, &op,
      OPS(x, values, filled_form(sk, &flags, 1), zero, zero, hlo_constant_int(b, HLO_PRED, 0)));
  return hlo_get_tuple_element(b, triples, 1);
}

static const hlo_computation *selector(hlo_builder *parent, hlo_type type, bool greatest) {
  hlo_builder *b = hlo_builder_new("select", parent);
  hlo_shape element = shape_scalar(type);
  hlo_op *first = hlo_parameter(b, 0, &element, NULL),
         *second = hlo_parameter(b, 1, &element, NULL);
  return hlo_build_computation(b, (greatest ? hlo_ge : hlo_le)(b, first, second));
}

/* Of equal elements, the first takes all. */
static hlo_op *jvp_pooling(jvp_site *s) {
  hlo_op *z = site_result(s), *initial = s->x[1], *dx = tangent_or_zeros(s, 0), *chosen;
  hlo_type type = z->shape->type;
  bool greatest = reducer_opcode(s->op->callees[0]) == OP_MAXIMUM;
  const hlo_computation *select = selector(s->b, type, greatest);
  if (s->mode.is_reverse) {
    window_choice *choice = NEW(scratch(), window_choice);
    *choice = (window_choice){{transpose_window_choice}, s->x[0], dx, NULL, select, s->op->window};
    add_linear_call(s->sk, &choice->call);
    chosen = choice->chosen = tangent_placeholder(s->sk, z);
  } else {
    chosen = assume_sizes(s->sk, choose_in_windows(s->sk, s->x[0], dx, select, s->op->window), z);
  }
  bool never_wins =
      !s->dx[1] && initial->opcode == OP_CONSTANT && initial->literal &&
      literal_get(initial->literal, 0).f == (greatest ? type_lowest : type_highest)(type).f;
  return never_wins ? chosen : unless_initial_value(s, chosen);
}

/* Choosing within each window of a running maximum would take quadratic time. */
static bool is_cumulative(const hlo_op *op) {
  for (int d = 0; d < (int)op->window.count; d++) {
    const window_dimension *w = &op->window.at[d];
    if (cumulative_direction(op, d) && w->stride == 1 &&
        greater(w->padding_low, w->padding_high) >= w->size - 1)
      return true;
  }
  return false;
}

hlo_op *jvp_reduce_window(jvp_site *s) {
  if (reducer_opcode(s->op->callees[0]) == OP_ADD) return jvp_of_sum(s);
  if (takes_extremum(s) && !is_cumulative(s->op)) return jvp_pooling(s);
  return differentiate_instead(s, expand_reduce_window(s->b, s->equation));
}

/* ---- select-and-scatter ---- */

typedef struct window_spread {
  linear_call call;
  const hlo_op *op;
  hlo_op *x, *source, *spread;
} window_spread;

static void transpose_window_spread(sketch *sk, linear_call *call) {
  window_spread *at = (window_spread *)call;
  hlo_op *cotangent = cotangent_of(sk, at->spread);
  if (cotangent)
    add_cotangent(sk, at->source,
                  choose_in_windows(sk, at->x, cotangent, at->op->callees[0], at->op->window));
}

hlo_op *jvp_select_and_scatter(jvp_site *s) {
  if (!s->dx[1] && !s->dx[2]) return NULL;
  if (reducer_opcode(s->op->callees[1]) != OP_ADD)
    refuse_derivative(s->op, " unless it scatters by adding");
  hlo_op *z = site_result(s), *spread = NULL;
  if (s->dx[1] && s->mode.is_reverse) {
    window_spread *at = NEW(scratch(), window_spread);
    *at = (window_spread){{transpose_window_spread}, s->op, s->x[0], s->dx[1], NULL};
    add_linear_call(s->sk, &at->call);
    spread = at->spread = tangent_placeholder(s->sk, z);
  } else if (s->dx[1]) {
    spread = site_op_on(s, OPS(s->x[0], s->dx[1], filled_as(s->sk, s->x[2], 0)));
  }
  return tangent_sum(s->b, spread, s->dx[2] ? repeated_as(s->sk, s->dx[2], z) : NULL);
}

/* ---- scatter ---- */

static hlo_op *scattered(jvp_site *s, const char *combiner, hlo_op *array, hlo_op *updates) {
  hlo_op *result = scatter_by(s->sk, combiner, array, s->x[1], updates, &s->op->indexing);
  return assume_sizes(s->sk, result, site_result(s));
}

/* Equal elements take equal shares. */
static hlo_op *jvp_scatter_extremum(jvp_site *s, hlo_op *x, hlo_op *dx) {
  sketch *sk = s->sk;
  hlo_op *z = site_result(s);
  hlo_type type = z->shape->type;
  form updates = form_of(sk, s->x[2]);
  hlo_op *stays = hlo_eq(s->b, x, z);
  hlo_op *wins = hlo_eq(s->b, s->x[2], scatter_targets(sk, z, s->x[1], &s->op->indexing, &updates));
  hlo_op *count = scattered(s, "add", converted(sk, stays, type), converted(sk, wins, type));
  hlo_op *sum = scattered(s, "add", masked(s, stays, dx), masked(s, wins, tangent_or_zeros(s, 2)));
  return hlo_div(s->b, sum, count);
}

/* The tangent of the product of the updates that land on each element. */
static hlo_op *tangent_of_factors(jvp_site *s) {
  hlo_builder *b = s->b;
  hlo_op *u = s->x[2], *du = s->dx[2], *zeros = filled_as(s->sk, site_result(s), 0);
  if (s->op->indexing.unique_indices) return scattered(s, "add", zeros, du);
  hlo_op *ones = filled_as(s->sk, zeros, 1), *is_zero = hlo_eq(b, u, filled_as(s->sk, u, 0));
  hlo_op *nonzero = hlo_select(b, is_zero, filled_as(s->sk, u, 1), u);
  hlo_op *zero_count = scattered(s, "add", zeros, converted(s->sk, is_zero, u->shape->type));
  hlo_op *with_no_zero = scattered(s, "add", zeros, hlo_div(b, du, nonzero));
  hlo_op *with_one_zero = scattered(s, "add", zeros, masked(s, is_zero, du));
  hlo_op *relative = hlo_select(b, hlo_eq(b, zero_count, zeros), with_no_zero,
                                masked(s, hlo_eq(b, zero_count, ones), with_one_zero));
  return hlo_mul(b, relative, scattered(s, "multiply", ones, nonzero));
}

hlo_op *jvp_scatter(jvp_site *s) {
  if (s->op->operand_count != 3) return differentiate_instead(s, expand_scatter(s->b, s->equation));
  opcode code = reducer_opcode(s->op->callees[0]);
  hlo_op *z = site_result(s), *x = resize_as(s->sk, s->x[0], z);
  hlo_op *dx = resize_as(s->sk, tangent_or_zeros(s, 0), z);
  if (scatter_overwrites(s->op)) return scattered(s, NULL, dx, tangent_or_zeros(s, 2));
  switch (code) {
  case OP_ADD: return s->dx[2] ? scattered(s, "add", dx, s->dx[2]) : dx;
  case OP_SUBTRACT: return s->dx[2] ? scattered(s, "add", dx, hlo_neg(s->b, s->dx[2])) : dx;
  case OP_MAXIMUM:
  case OP_MINIMUM: return jvp_scatter_extremum(s, x, dx);
  case OP_MULTIPLY: {
    hlo_op *factors = scattered(s, "multiply", filled_as(s->sk, z, 1), s->x[2]);
    return tangent_sum(s->b, s->dx[0] ? hlo_mul(s->b, dx, factors) : NULL,
                       s->dx[2] ? hlo_mul(s->b, tangent_of_factors(s), x) : NULL);
  }
  default:
    refuse_derivative(s->op, " unless it overwrites, adds, subtracts, multiplies or keeps the "
                             "maximum or minimum");
  }
}

/* ---- sort and topk ---- */

/* The comparator, with two more parameters that it ignores. */
static const hlo_computation *comparator_with_positions(hlo_builder *parent,
                                                        const hlo_computation *comparator) {
  hlo_builder *b = hlo_builder_new(comparator->name, parent);
  size_t count = comparator->parameter_count;
  op_vector parameters = op_vector_new(count + 2);
  for (size_t i = 0; i < parameters.count; i++) {
    const hlo_shape *shape =
        i < count ? comparator->parameters[i]->shape : &(hlo_shape){.type = HLO_S32};
    parameters.at[i] = hlo_parameter(b, (int64_t)i, shape, NULL);
  }
  return hlo_build_computation(b, hlo_inline(b, comparator, parameters.at, count));
}

hlo_op *jvp_sort(jvp_site *s) {
  size_t count = s->op->operand_count;
  int64_t dimension = s->op->dimensions.at[0];
  form keys = form_of(s->sk, s->x[0]);
  op_vector operands = values_of(s->equation->inputs);
  APPEND(operands, iota_of_form(s->sk, &keys, dimension));
  const hlo_computation *comparator = comparator_with_positions(s->b, s->op->callees[0]);
  hlo_op sort = *s->op;
  sort.callees = &comparator;
  op_vector sorted = leaves_of(s->sk, builder_add_on(s->b, &sort, operands.at, operands.count));
  hlo_op *positions = sorted.at[count];
  for (size_t i = 0; i < count; i++) {
    assume_sizes(s->sk, sorted.at[i], positions);
    if (s->dx[i]) s->outputs.tangents.at[i] = take_along(s->sk, s->dx[i], positions, dimension);
  }
  s->outputs.values = op_range(sorted, 0, count);
  return s->outputs.tangents.at[0];
}

hlo_op *jvp_topk(jvp_site *s) {
  hlo_op *values = site_result(s), *dx = s->dx[0];
  hlo_op *positions = assume_sizes(s->sk, s->outputs.values.at[1], values);
  form read = form_of(s->sk, dx);
  int last = read.shape.rank - 1;
  /* A row shorter than k is read with zeros after it. */
  if (read.sizes[last])
    read.sizes[last] = run_size_of(
        s->sk, hlo_max(s->b, form_size(s->sk, &read, last), s32_constant(s->b, s->op->topk.k)));
  return take_along(s->sk, resize_to_form(s->sk, dx, &read), positions, last);
}
