/* The ops of the shape, arith and tensor dialects in which exporters compute sizes. An `index` is
 * an s64, and a shape is a vector of them. */
#include "stablehlo/lowering.h"

static size_t vector_length(hlo_builder *builder, hlo_op *vector) {
  int64_t length = checked_dimension(builder, vector, 0)->dims[0];
  if (length > MAX_RANK) fail(HLO_LIMIT, "more than %d dimensions", MAX_RANK);
  return (size_t)length;
}

/* A size that is not 1 wins. Where that is certain, inference keeps all that it knows of it. */
static hlo_op *broadcast_size(hlo_builder *builder, hlo_op *a, hlo_op *b) {
  int64_t known;
  if (!a || a == b) return b;
  if (known_integer(builder, a, &known)) return known == 1 ? b : a;
  if (known_integer(builder, b, &known)) return known == 1 ? a : b;
  return hlo_select(builder, hlo_eq(builder, a, hlo_constant_int(builder, a->shape->type, 1)), b,
                    a);
}

hlo_op *broadcast_sizes(hlo_builder *builder, hlo_op *const *vectors, size_t count) {
  hlo_op *sizes[MAX_RANK] = {0};
  size_t rank = 0;
  for (size_t i = 0; i < count; i++) {
    size_t length = vector_length(builder, vectors[i]);
    hlo_op **entries = vector_entries(builder, vectors[i], length);
    for (size_t d = 0; d < length; d++) {
      hlo_op **size = &sizes[MAX_RANK - length + d];
      *size = broadcast_size(builder, *size, entries[d]);
    }
    if (length > rank) rank = length;
  }
  return hlo_size_vector(builder, sizes + MAX_RANK - rank, rank);
}

static hlo_op *as_index(hlo_builder *builder, hlo_op *x) {
  return hlo_convert_element_type(builder, x, HLO_S64);
}

static hlo_op *unchanged(hlo_builder *builder, hlo_op *x) { return (void)builder, x; }

static hlo_op *shape_of(hlo_builder *builder, hlo_op *x) {
  return hlo_shape_vector(builder, x, HLO_S64);
}

static hlo_op *product_of(hlo_builder *builder, hlo_op *vector) {
  size_t length = vector_length(builder, vector);
  hlo_op **entries = vector_entries(builder, vector, length);
  hlo_op *product = hlo_constant_int(builder, vector->shape->type, 1);
  for (size_t d = 0; d < length; d++) product = hlo_mul(builder, product, entries[d]);
  return product;
}

static int64_t fixed_position(hlo_builder *builder, hlo_op *position) {
  int64_t known;
  if (!known_integer(builder, position, &known))
    fail(HLO_UNSUPPORTED, "its position must be a constant");
  return known;
}

static hlo_op *size_of(hlo_builder *builder, hlo_op *x, hlo_op *dimension) {
  return as_index(builder, hlo_get_dimension_size(builder, x, fixed_position(builder, dimension)));
}

static hlo_op *entry_of(hlo_builder *builder, hlo_op *vector, hlo_op *position) {
  return hlo_size_at(builder, vector, fixed_position(builder, position));
}

static hlo_op *lower_extract(const site *at) {
  if (at->count > 2) fail(HLO_UNSUPPORTED, "only scalars and vectors can be extracted from");
  return at->count == 1 ? at->in[0] : entry_of(at->builder, at->in[0], at->in[1]);
}

static hlo_op *lower_from_elements(const site *at) {
  const hlo_shape *type = site_bounded_type(at, 0);
  hlo_op *vector = hlo_size_vector(at->builder, at->in, at->count);
  vector = hlo_convert_element_type(at->builder, vector, type->type);
  return hlo_reshape(at->builder, vector, type->dims, (size_t)type->rank);
}

static hlo_op *lower_const_shape(const site *at) {
  int_list sizes = site_list(at, "shape");
  return hlo_constant(at->builder, HLO_S64, DIMS((int64_t)sizes.count), sizes.at);
}

static hlo_op *lower_broadcast_shapes(const site *at) {
  return as_index(at->builder, broadcast_sizes(at->builder, at->in, at->count));
}

static hlo_op *lower_witness(const site *at) { return hlo_constant_int(at->builder, HLO_PRED, 1); }

void assert_broadcastable(hlo_builder *builder, hlo_op *const *vectors, size_t count) {
  hlo_op *whole = as_index(builder, broadcast_sizes(builder, vectors, count));
  hlo_op *one = hlo_constant_int(builder, HLO_S64, 1);
  int64_t rank = whole->shape->dims[0];
  for (size_t i = 0; i < count; i++) {
    hlo_op *sizes = as_index(builder, vectors[i]);
    hlo_op *last = hlo_slice_in_dim(builder, whole, rank - sizes->shape->dims[0], rank, 1, 0);
    hlo_op *fits = hlo_or(builder, hlo_eq(builder, sizes, last), hlo_eq(builder, sizes, one));
    hlo_assert(builder, hlo_reduce_by(builder, fits, "and", DIMS(0)),
               "the operands' sizes cannot be broadcast together", NULL, 0);
  }
}

static hlo_op *lower_require_broadcastable(const site *at) {
  assert_broadcastable(at->builder, at->in, at->count);
  return lower_witness(at);
}

static hlo_op *lower_integer_compare(const site *at) {
  static const char *const predicates[] = {"eq", "ne", "slt", "sle", "sgt", "sge"};
  static const hlo_direction directions[] = {HLO_EQ, HLO_NE, HLO_LT, HLO_LE, HLO_GT, HLO_GE};
  bool is_word = site_attribute(at, "predicate")->kind == MLIR_TEXT;
  for (size_t i = 0; i < COUNT_OF(predicates); i++)
    if (is_word ? !strcmp(site_text(at, "predicate"), predicates[i])
                : site_integer(at, "predicate") == (int64_t)i)
      return hlo_compare(at->builder, at->in[0], at->in[1], directions[i], false);
  fail(HLO_UNSUPPORTED, "only signed comparisons are supported");
}

#define ARITHMETIC(name, function)                                                                 \
  { name, 2, .binary = function, .is_elementwise = true }

const lowering_rule size_lowerings[] = {
    ARITHMETIC("arith.addf", hlo_add),
    ARITHMETIC("arith.addi", hlo_add),
    ARITHMETIC("arith.andi", hlo_and),
    {"arith.cmpi", 2, .lower = lower_integer_compare, .infers_type = true, .is_elementwise = true},
    ARITHMETIC("arith.divf", hlo_div),
    ARITHMETIC("arith.divsi", hlo_div),
    ARITHMETIC("arith.maxsi", hlo_max),
    ARITHMETIC("arith.minsi", hlo_min),
    ARITHMETIC("arith.mulf", hlo_mul),
    ARITHMETIC("arith.muli", hlo_mul),
    ARITHMETIC("arith.ori", hlo_or),
    ARITHMETIC("arith.remsi", hlo_rem),
    ARITHMETIC("arith.subf", hlo_sub),
    ARITHMETIC("arith.subi", hlo_sub),
    ARITHMETIC("arith.xori", hlo_xor),
    {"shape.broadcast", AT_LEAST(1), .lower = lower_broadcast_shapes},
    {"shape.const_shape", 0, .lower = lower_const_shape},
    {"shape.cstr_broadcastable", AT_LEAST(1), .lower = lower_require_broadcastable,
     .infers_type = true},
    {"shape.dim", 2, .binary = size_of},
    {"shape.get_extent", 2, .binary = entry_of},
    {"shape.num_elements", 1, .unary = product_of},
    {"shape.shape_of", 1, .unary = shape_of},
    {"shape.to_extent_tensor", 1, .unary = unchanged},
    {"tensor.cast", 1, .unary = unchanged},
    {"tensor.dim", 2, .binary = size_of, .infers_type = true},
    {"tensor.extract", AT_LEAST(1), .lower = lower_extract, .infers_type = true},
    {"tensor.from_elements", AT_LEAST(0), .lower = lower_from_elements},
    {0},
};
