/* einsum and unary_einsum, as diagonals, sums, a product and a transposition. */
#include "stablehlo/lowering.h"

/* A label is a letter, or below 0 for a dimension of `...`: -1 for its last. */
typedef struct labelled {
  hlo_op *x;
  int64_t labels[2 * MAX_RANK];
  size_t count;
} labelled;

static int place_of(const labelled *term, int64_t label) {
  return int_list_find((int_list){term->labels, term->count}, label);
}

/* Reads up to a `,`, a `-` or the end. */
static labelled read_term(const char **next, hlo_op *x, int rank) {
  labelled term = {.x = x};
  size_t length = strcspn(*next, ",-"), letters = 0;
  const char *end = *next + length;
  for (const char *at = *next; at < end; at++) letters += *at != '.' && *at != ' ';
  for (; *next < end && letters <= (size_t)rank && term.count <= (size_t)rank; ++*next) {
    if (!strncmp(*next, "...", 3)) {
      for (int64_t label = (int64_t)letters - rank; label < 0; label++)
        term.labels[term.count++] = label;
      *next += 2;
    } else if ((**next | 32) >= 'a' && (**next | 32) <= 'z') {
      term.labels[term.count++] = (unsigned char)**next;
    } else if (**next != ' ') {
      fail(HLO_INVALID, "`einsum_config` may label dimensions only with letters and `...`");
    }
  }
  if (*next != end || term.count != (size_t)rank)
    fail(HLO_INVALID, "a term of `einsum_config` does not fit its array's rank of %d", rank);
  return term;
}

/* Keeps the first of equal labels, and only those that `other` or the result has. */
static labelled reduced(hlo_builder *builder, labelled term, const labelled *other,
                        const labelled *result) {
  labelled kept = {.x = term.x};
  int64_t summed[MAX_RANK];
  size_t count = 0;
  for (size_t d = 0; d < term.count; d++) {
    int64_t label = term.labels[d], first = place_of(&term, label);
    if (first != (int64_t)d) {
      const hlo_shape *shape = term.x->shape;
      if (!dim_is_dynamic(shape, first) && !dim_is_dynamic(shape, (int64_t)d) &&
          shape->dims[first] != shape->dims[d])
        fail(HLO_INVALID, "the dimensions of one label differ in size in %s", shape_string(shape));
      hlo_op *sizes = hlo_shape_vector(builder, term.x, HLO_S32);
      hlo_op *on_diagonal = hlo_eq(builder, hlo_iota_to(builder, HLO_S32, sizes, first),
                                   hlo_iota_to(builder, HLO_S32, sizes, (int64_t)d));
      kept.x = hlo_select(builder, on_diagonal, kept.x, hlo_constant_int(builder, shape->type, 0));
    }
    if (first == (int64_t)d && (place_of(other, label) >= 0 || place_of(result, label) >= 0))
      kept.labels[kept.count++] = label;
    else
      summed[count++] = (int64_t)d;
  }
  if (count) kept.x = hlo_reduce_by(builder, kept.x, "add", summed, count);
  return kept;
}

static labelled product_of(hlo_builder *builder, const labelled *sides, const labelled *result,
                           hlo_type type) {
  int64_t shared[2][2][MAX_RANK]; /* Contracting and batch dimensions, by side. */
  size_t counts[2] = {0};
  labelled product = {0};
  for (size_t d = 0; d < sides[0].count; d++) {
    int64_t label = sides[0].labels[d], right = place_of(&sides[1], label);
    if (right < 0) continue;
    bool is_batch = place_of(result, label) >= 0;
    shared[is_batch][0][counts[is_batch]] = (int64_t)d;
    shared[is_batch][1][counts[is_batch]++] = right;
    if (is_batch) product.labels[product.count++] = label;
  }
  for (int side = 0; side < 2; side++)
    for (size_t d = 0; d < sides[side].count; d++)
      if (place_of(&sides[!side], sides[side].labels[d]) < 0)
        product.labels[product.count++] = sides[side].labels[d];
  hlo_dot_options options = {sizeof options, shared[0][0], shared[0][1], counts[0],
                             shared[1][0],   shared[1][1], counts[1],    type};
  product.x = hlo_dot_general(builder, sides[0].x, sides[1].x, &options);
  return product;
}

/* Without an arrow, the result has `...` and then the letters that occur once, in order. */
static labelled implied_result(const labelled *sides) {
  labelled result = {0};
  for (int64_t label = -MAX_RANK; label <= 'z'; label++) {
    int uses = 0;
    for (int side = 0; side < 2; side++)
      for (size_t d = 0; d < sides[side].count; d++) uses += sides[side].labels[d] == label;
    if (uses == 1 || (uses && label < 0)) result.labels[result.count++] = label;
  }
  return result;
}

static hlo_op *lower_einsum(const site *at) {
  hlo_builder *builder = at->builder;
  const char *next = site_text(at, "einsum_config");
  const hlo_shape *type = site_type(at, 0);
  labelled sides[2] = {0};
  for (size_t i = 0; i < at->count; i++) {
    if (i && *next++ != ',') fail(HLO_INVALID, "`einsum_config` needs a term for each operand");
    sides[i] = read_term(&next, at->in[i], site_array(at, i)->rank);
    if (at->in[i]->shape->type != type->type &&
        type_table[type->type].bits >= type_table[at->in[i]->shape->type].bits)
      sides[i].x = hlo_convert_element_type(builder, at->in[i], type->type);
  }
  labelled result = implied_result(sides);
  if (!strncmp(next, "->", 2)) {
    next += 2;
    result = read_term(&next, NULL, type->rank);
  }
  if (*next) fail(HLO_INVALID, "`einsum_config` has `%s` past its end", next);
  for (size_t i = 0; i < at->count; i++) sides[i] = reduced(builder, sides[i], &sides[!i], &result);
  labelled value = at->count == 2 ? product_of(builder, sides, &result, type->type) : sides[0];
  for (size_t d = 0; d < result.count; d++)
    if ((result.labels[d] = place_of(&value, result.labels[d])) < 0)
      fail(HLO_INVALID, "`einsum_config` gives the result a label that no operand has");
  return hlo_transpose(builder, value.x, result.labels, result.count);
}

const lowering_rule einsum_lowerings[] = {
    {"einsum", 2, .lower = lower_einsum},
    {"unary_einsum", 1, .lower = lower_einsum},
    {0},
};
