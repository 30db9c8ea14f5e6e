#include "conformance/generator/generator.h"

#include "conformance/describe.h"
#include "conformance/static_tuple.h"

#include <inttypes.h>
#include <math.h>

/* SplitMix64. */
static uint64_t next_bits(generator *g) {
  uint64_t bits = g->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

int64_t draw_integer(generator *g, int64_t least, int64_t most) {
  return least + (int64_t)(next_bits(g) % (uint64_t)(most - least + 1));
}

hlo_type draw_type(generator *g) {
  static const hlo_type types[] = {HLO_F32, HLO_F32,  HLO_F32, HLO_F32, HLO_F64, HLO_F64,
                                   HLO_F16, HLO_BF16, HLO_S32, HLO_S32, HLO_S8,  HLO_S16,
                                   HLO_S64, HLO_U8,   HLO_U16, HLO_U32, HLO_U64, HLO_PRED};
  return DRAW_FROM(g, types);
}

bool sums_exactly(hlo_type type) {
  return type_is(type, KINDS_INTEGER) || type == HLO_F32 || type == HLO_F64;
}

const char *draw_reducer(generator *g, hlo_type type) {
  static const char *const opcodes[] = {"maximum",  "minimum", "add", "add",
                                        "multiply", "and",     "or",  "xor"};
  if (type == HLO_PRED) return opcodes[draw_integer(g, 5, 7)];
  return opcodes[draw_integer(g, 0, type_is(type, KINDS_INTEGER) ? 7 : sums_exactly(type) ? 3 : 1)];
}

int64_t draw_dimension(generator *g, const term *x) { return draw_integer(g, 0, x->form.rank - 1); }

extent fixed_extent(int64_t size) { return (extent){size, size, NULL}; }

form with_type(form shape, hlo_type type) {
  shape.type = type;
  return shape;
}

static extent draw_dynamic_extent(generator *g) {
  int64_t bound = draw_integer(g, 0, 9) ? draw_integer(g, 2, 6) : draw_integer(g, 7, 19);
  int64_t sizes[] = {0, 1, bound - 1, bound - 1, bound, draw_integer(g, 1, bound)};
  int64_t size = DRAW_FROM(g, sizes);
  return (extent){bound, size, scalar_input(g, HLO_S32, size)};
}

extent draw_extent(generator *g) {
  return draw_integer(g, 0, 1) ? draw_dynamic_extent(g) : fixed_extent(draw_integer(g, 1, 5));
}

static hlo_op *add_parameter(generator *g, const hlo_shape *shape, hlo_literal *argument) {
  PUSH(scratch(), g->arguments, argument);
  return hlo_parameter(g->builder, (int64_t)g->arguments.count - 1, shape, NULL);
}

static hlo_literal *array_of(hlo_type type, const int64_t *dims, size_t rank, const int64_t *data) {
  hlo_literal *wide;
  raise_if(hlo_literal_new(HLO_S64, dims, rank, data, &wide));
  return literal_convert(literal_adopt(wide), type);
}

hlo_op *scalar_input(generator *g, hlo_type type, int64_t value) {
  hlo_literal *argument = array_of(type, NULL, 0, &value);
  return add_parameter(g, hlo_literal_shape(argument), argument);
}

static bool is_padding(const form *shape, const int64_t *dims, int64_t position) {
  for (int64_t d = shape->rank; d-- > 0; position /= dims[d])
    if (position % dims[d] >= shape->dims[d].size) return true;
  return false;
}

/* Padding holds values that stand out, so that a backend which reads it goes wrong. */
hlo_op *input_between(generator *g, form shape, int64_t least, int64_t most) {
  int64_t bounds[MOST_RANK], dims[MOST_RANK], count = 1;
  int32_t is_dynamic[MOST_RANK];
  for (int64_t d = 0; d < shape.rank; d++) {
    is_dynamic[d] = g->has_dynamic_entry && shape.dims[d].size_op;
    bounds[d] = shape.dims[d].bound;
    count *= dims[d] = is_dynamic[d] ? shape.dims[d].size : bounds[d];
  }
  int64_t *data = arena_allocate(scratch(), (size_t)count, sizeof *data);
  for (int64_t i = 0; i < count; i++) {
    bool is_poison = shape.type != HLO_PRED && is_padding(&shape, dims, i);
    data[i] = is_poison ? (draw_integer(g, 0, 1) ? 111 : -111) : draw_integer(g, least, most);
  }
  size_t rank = (size_t)shape.rank;
  hlo_op *x = add_parameter(g, hlo_array_shape(g->builder, shape.type, bounds, is_dynamic, rank),
                            array_of(shape.type, dims, rank, data));
  for (int64_t d = 0; d < shape.rank && !g->has_dynamic_entry; d++)
    if (shape.dims[d].size_op) x = hlo_set_dimension_size(g->builder, x, shape.dims[d].size_op, d);
  return x;
}

hlo_op *new_input(generator *g, form shape) {
  if (shape.type == HLO_PRED) return input_between(g, shape, 0, 1);
  int64_t reach =
      type_is(shape.type, KINDS_INTEGER) && !draw_integer(g, 0, 3) ? INT64_C(1) << 40 : 9;
  return input_between(g, shape, -reach, reach);
}

static bool is_same_form(const form *a, const form *b) {
  bool is_same = a->type == b->type && a->rank == b->rank;
  for (int64_t d = 0; d < a->rank && is_same; d++)
    is_same = a->dims[d].bound == b->dims[d].bound && a->dims[d].size == b->dims[d].size &&
              !a->dims[d].size_op == !b->dims[d].size_op;
  return is_same;
}

hlo_op *partner(generator *g, form shape) {
  for (size_t i = 0; i + 1 < g->term_count; i++)
    if (is_same_form(&g->terms[i].form, &shape) && draw_integer(g, 0, 1)) return g->terms[i].op;
  return new_input(g, shape);
}

void add_result(generator *g, hlo_op *value) { PUSH(scratch(), g->results, value); }

static generated_case evaluate(generator *g, hlo_op *root) {
  generated_case made;
  raise_if(hlo_build(g->builder, root, &made.module));
  module_adopt(made.module);
  made.arguments = literal_tuple(g->arguments.at, g->arguments.count);
  made.result = result_of_run(run_subject(&reference_subject, made.module, made.arguments));
  return made;
}

static bool is_in_exact_range(const hlo_literal *array) {
  const double *parts = complex_elements(array);
  for (int64_t i = 0; i < shape_element_count(hlo_literal_shape(array)); i++)
    if (!(fabs(parts[2 * i]) < EXACT_LIMIT)) return false;
  return true;
}

/* Clamping well below the limit also removes whatever rounding there was above it. */
static void add_term(generator *g, hlo_op *op) {
  hlo_builder *b = g->builder;
  const hlo_literal *value = evaluate(g, op).result;
  const hlo_shape *shape = hlo_op_shape(op);
  form made = {.type = hlo_shape_type(shape), .rank = (int64_t)hlo_shape_rank(shape)};
  if (type_is(made.type, KINDS_INEXACT) && !is_in_exact_range(value)) {
    hlo_op *limit = hlo_constant_int(b, made.type, EXACT_LIMIT / 2);
    op = hlo_clamp(b, hlo_constant_int(b, made.type, -EXACT_LIMIT / 2), op, limit);
  }
  for (int64_t d = 0; d < made.rank; d++)
    made.dims[d] =
        (extent){hlo_shape_dims(shape)[d], hlo_shape_dims(hlo_literal_shape(value))[d],
                 hlo_shape_is_dynamic(shape, (size_t)d) ? hlo_get_dimension_size(b, op, d) : NULL};
  raise_if(hlo_builder_take_error(b));
  g->terms[g->term_count++] = (term){op, made, false};
}

static void add_first_term(generator *g) {
  form shape = {.type = draw_type(g)};
  shape.rank = draw_integer(g, 1, 3);
  int64_t dynamic = draw_integer(g, 0, shape.rank - 1);
  for (int64_t d = 0; d < shape.rank; d++)
    shape.dims[d] = d == dynamic ? draw_dynamic_extent(g) : draw_extent(g);
  add_term(g, new_input(g, shape));
}

static move *draw_move(generator *g) {
  static move *const *const kinds[] = {elementwise_moves, elementwise_moves, elementwise_moves,
                                       movement_moves,    movement_moves,    movement_moves,
                                       reduction_moves,   reduction_moves,   control_moves};
  move *const *moves = DRAW_FROM(g, kinds);
  int64_t count = 0;
  while (moves[count]) count++;
  return moves[draw_integer(g, 0, count - 1)];
}

/* The latest, unless it is static or has grown large. The first always serves. */
static term *draw_term(generator *g) {
  term *x =
      &g->terms[draw_integer(g, 0, 4) ? g->term_count - 1
                                      : (size_t)draw_integer(g, 0, (int64_t)g->term_count - 1)];
  for (; x > g->terms; x--) {
    bool is_dynamic = false;
    for (int64_t d = 0; d < x->form.rank; d++) is_dynamic |= x->form.dims[d].size_op != NULL;
    if (is_dynamic && shape_element_count(hlo_op_shape(x->op)) <= MOST_ELEMENTS) break;
  }
  return x;
}

static generated_case generate_case(uint64_t seed, uint64_t number, int64_t most_moves,
                                    bool has_dynamic_entry) {
  generator g = {.state = seed, .has_dynamic_entry = has_dynamic_entry};
  g.state = next_bits(&g) + number;
  g.state = next_bits(&g);
  g.builder = scratch_builder(arena_printf(scratch(), "case_%" PRIu64 "_%" PRIu64, seed, number));
  add_first_term(&g);
  for (size_t moves = (size_t)draw_integer(&g, 1, most_moves); g.term_count <= moves;) {
    term *x = draw_term(&g);
    hlo_op *made = draw_move(&g)(&g, x);
    raise_if(hlo_builder_take_error(g.builder));
    if (!made || made == x->op) continue;
    x->is_used = true;
    add_term(&g, made);
  }
  for (size_t i = 0; i < g.term_count; i++)
    if (!g.terms[i].is_used) add_result(&g, g.terms[i].op);
  return evaluate(
      &g, (has_dynamic_entry ? hlo_tuple : static_tuple)(g.builder, g.results.at, g.results.count));
}

static void generate(uint64_t seed, uint64_t number, const hlo_generate_options *given,
                     hlo_module **module, hlo_literal **arguments, hlo_literal **result) {
  enum { USUAL_MOVES = 6 };
  hlo_generate_options options;
  options_read(&options, sizeof options, given);
  REQUIRE_ARGUMENT(module);
  REQUIRE_ARGUMENT(arguments);
  REQUIRE_ARGUMENT(result);
  if (options.steps < 0 || options.steps > MOST_MOVES)
    fail(HLO_INVALID, "steps must be from 1 to %d, not %" PRId64, MOST_MOVES, options.steps);
  generated_case made = generate_case(seed, number, options.steps ? options.steps : USUAL_MOVES,
                                      options.dynamic_entry);
  if (options.padded) made = padded_case(made);
  *module = hlo_module_retain(made.module);
  *arguments = hlo_literal_retain(made.arguments);
  *result = hlo_literal_retain(made.result);
}

hlo_error *hlo_generate(uint64_t seed, uint64_t number, const hlo_generate_options *options,
                        hlo_module **module, hlo_literal **arguments, hlo_literal **result) {
  if (module) *module = NULL;
  if (arguments) *arguments = NULL;
  if (result) *result = NULL;
  trap attempt;
  TRY (attempt) generate(seed, number, options, module, arguments, result);
  return trap_end(&attempt);
}
