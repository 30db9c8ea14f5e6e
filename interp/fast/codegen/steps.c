/* Translates the steps on terms and checks, and hands out the others. */
#include "interp/fast/codegen/translator.h"

static ssa_value word(translator *t, int64_t value) { return ssa_constant(t->f, SSA_WORD, value); }

static ssa_value is_one(translator *t, ssa_value size) {
  return ssa_compare(t->f, IS_EQUAL, size, word(t, 1));
}

static ssa_value size_function(translator *t, size_kind kind, const ssa_value *in) {
  ssa *f = t->f;
  ssa_value a = in[0], b = in[1];
  switch (kind) {
  case SIZE_ADD: return ssa_binary(f, SSA_ADD, a, b);
  case SIZE_SUBTRACT: return ssa_binary(f, SSA_SUBTRACT, a, b);
  case SIZE_MULTIPLY: return ssa_binary(f, SSA_MULTIPLY, a, b);
  case SIZE_DIVIDE: return integer_division(f, OP_DIVIDE, true, a, b);
  case SIZE_MAXIMUM: return ssa_binary(f, SSA_MAX_SIGNED, a, b);
  case SIZE_MINIMUM:
  case SIZE_WITHIN: return ssa_binary(f, SSA_MIN_SIGNED, a, b);
  case SIZE_REPEAT:
    return ssa_select(f, is_one(t, a), b,
                      ssa_select(f, is_one(t, b), a, ssa_binary(f, SSA_MIN_SIGNED, a, b)));
  case SIZE_CHOICE: return ssa_select(f, ssa_compare(f, IS_LESS, a, b), in[2], in[3]);
  default: refuse("this size function");
  }
}

static ssa_value clamp(translator *t, number index, ssa_value limit) {
  ssa *f = t->f;
  ssa_value value = ssa_binary(f, SSA_MIN_SIGNED, number_as_index(f, index), limit);
  return ssa_with_number(f, SSA_MAX_SIGNED, value, 0);
}

static ssa_value outside(translator *t, number index, ssa_value limit) {
  ssa *f = t->f;
  ssa_value value = number_as_index(f, index), is_above = ssa_compare(f, IS_BELOW, limit, value);
  is_above = ssa_binary(f, SSA_OR, is_above, ssa_compare(f, IS_LESS, limit, word(t, 0)));
  return ssa_convert(f, SSA_EXTEND_UNSIGNED, SSA_WORD, is_above);
}

static ssa_value term_of_step(translator *t, const step *s) {
  ssa *f = t->f;
  ssa_value in[4] = {0}, product = word(t, s->kind == STEP_PRODUCT ? s->factor : 0);
  for (size_t i = 0; i < s->term_count; i++) {
    in[i % COUNT_OF(in)] = term_value(t, s->terms[i]);
    product = ssa_binary(f, SSA_MULTIPLY, product, in[i % COUNT_OF(in)]);
  }
  switch (s->kind) {
  case STEP_SUM: return ssa_binary(f, SSA_ADD, in[0], in[1]);
  case STEP_PRODUCT: return product;
  case STEP_FUNCTION: return size_function(t, s->function, in);
  case STEP_REPEAT: return ssa_select(f, is_one(t, in[0]), word(t, 0), in[1]);
  case STEP_CLAMP: return clamp(t, read_scalar(t, s->in), in[0]);
  case STEP_OUTSIDE: return outside(t, read_scalar(t, s->in), in[0]);
  default: return in[0];
  }
}

static ssa_value sizes_differ(translator *t, const step *s) {
  ssa *f = t->f;
  ssa_value a = term_value(t, s->terms[0]), b = term_value(t, s->terms[1]);
  size_relation relation = s->requirement->relation;
  if (relation == SIZE_AT_MOST) return ssa_compare(f, IS_LESS, b, a);
  ssa_value differ = ssa_compare(f, IS_UNEQUAL, a, b);
  if (relation == SIZES_EQUAL) return differ;
  return ssa_binary(f, SSA_AND, differ,
                    ssa_not(f, ssa_binary(f, SSA_OR, is_one(t, a), is_one(t, b))));
}

static ssa_value leaves_range(translator *t, const step *s) {
  ssa *f = t->f;
  array *in[3];
  int64_t count = unrolled_count(t, s->in[1].dims, s->in[1].rank);
  for (int k = 0; k < 3; k++) in[k] = read_array(t, &s->in[k]);
  ssa_value leaves = ssa_constant(f, SSA_INT, 0);
  for (int64_t i = 0; i < count; i++)
    for (int k = 0; k < 2; k++) {
      ssa_value low = number_as_index(f, array_element(f, in[k], i));
      ssa_value high = number_as_index(f, array_element(f, in[k + 1], i));
      leaves = ssa_binary(f, SSA_OR, leaves, ssa_compare(f, IS_LESS, high, low));
    }
  return leaves;
}

static void write_back(translator *t, const variable *v) {
  if (!v->now.value) return;
  if (variable_is_pooled(t, v)) refuse("a check of a large array");
  variable_write_back(t, v, v->now.value);
}

/* On failure the code returns with the step's inputs in place, and the step itself raises. */
static void check(translator *t, const step *s, ssa_value fails) {
  ssa *f = t->f;
  fails = ssa_truth_as(f, SSA_INT, fails);
  if (t->guard) fails = ssa_binary(f, SSA_AND, fails, ssa_truth_as(f, SSA_INT, t->guard));
  ssa_if(f, fails);
  for (size_t i = 0; i < s->term_count; i++) write_back(t, variable_of(t, true, s->terms[i]));
  for (const array_ref *in = s->in; in < s->in + s->in_count; in++) {
    unrolled_count(t, in->dims, in->rank);
    for (int d = 0; in->strides && d < in->rank; d++)
      write_back(t, variable_of(t, true, in->strides[d]));
    write_back(t, variable_of(t, true, in->offset));
    write_back(t, variable_of(t, false, in->slot));
  }
  PUSH(scratch(), t->checks, s);
  ssa_return(f, (int)t->checks.count);
  ssa_else(f);
  ssa_end(f, NULL, NULL, 0);
}

static void compute(translator *t, const step *s) {
  operation op = {&s->compute.formula, s->out->type, (int)s->in_count, s->compute.kernel, 0};
  array *in[3];
  for (int k = 0; k < op.arity; k++) {
    in[k] = read_array(t, &s->in[k]);
    op.scalars |= (unsigned)(s->out->rank && s->in[k].is_splat) << k;
  }
  set_array(t, s->out, array_compute(t->f, &op, in));
}

static void from_term(translator *t, const step *s) {
  number size = {HLO_S64, {term_value(t, s->terms[0])}};
  set_array(t, s->out, array_splat(number_convert(t->f, OP_CONVERT, s->out->type, size), 1));
}

void translate_step(translator *t, const step *s) {
  switch (s->kind) {
  case STEP_SUM:
  case STEP_PRODUCT:
  case STEP_FUNCTION:
  case STEP_REPEAT:
  case STEP_CLAMP:
  case STEP_OUTSIDE:
  case STEP_MOVE_TERM: set_term(t, s->target, term_of_step(t, s)); break;
  case STEP_FROM_TERM: from_term(t, s); break;
  case STEP_CHECK_SIZES: check(t, s, sizes_differ(t, s)); break;
  case STEP_CHECK_RANGE: check(t, s, leaves_range(t, s)); break;
  case STEP_ASSERT: check(t, s, ssa_not(t->f, read_scalar(t, s->in).part[0])); break;
  case STEP_COMPUTE: compute(t, s); break;
  case STEP_SMALL_DOT: translate_dot(t, s); break;
  case STEP_SMALL_REDUCE:
    set_array(t, s->out,
              reduce_array(t, s->reduction, read_array(t, s->in), read_scalar(t, &s->in[1])));
    break;
  case STEP_SMALL_COPY:
  case STEP_SMALL_GATHER:
  case STEP_COPY:
  case STEP_DETACH:
  case STEP_SHARE: translate_copy(t, s); break;
  case STEP_SMALL_CONCATENATE:
  case STEP_EXTEND:
  case STEP_CONCATENATE: translate_concatenate(t, s); break;
  case STEP_PAD: translate_pad(t, s); break;
  case STEP_UPDATE:
  case STEP_CONTIGUOUS_UPDATE: translate_update(t, s); break;
  case STEP_CHAIN: translate_chain(t, s); break;
  case STEP_KERNEL: translate_kernel(t, s); break;
  default: refuse("this kind of step");
  }
}
