/* An op's size rule, folded into what is known of sizes. */
#include "builder/inference/facts.h"

/* A form that wraps in the operand's type says nothing of arithmetic in SIZE_TYPE. */
static cell not_negative(inference *known, cell operand) {
  operand.form = operand.form ? cell_form(&known->ring, operand) : NULL;
  operand.wraps = false;
  return size_apply(known, OP_MAXIMUM, operand, cell_of_integer(0));
}

/* A run in which it is above the bound fails. */
static cell within(inference *known, cell size, wide bound) {
  return cell_restricted(&known->ring, size, (interval){-WIDE_LIMIT, bound});
}

cell size_from_operand(inference *known, cell operand, int64_t bound) {
  return within(known, not_negative(known, operand), bound);
}

static cell operand_cell(const facts *const *in, size_t operand, int dimension) {
  return dimension == OPERAND_VALUE ? in[operand]->all : facts_size(in[operand], dimension);
}

static known_size know_cell(const void *context, size_t operand, int dimension) {
  cell size = operand_cell(context, operand, dimension);
  return (known_size){(int64_t)wide_min(size.range.lower, INT64_MAX),
                      (int64_t)wide_min(size.range.upper, INT64_MAX), size.wraps ? NULL : size.form,
                      false};
}

static cell either(inference *known, const size_term *term, cell a, cell b) {
  if (cell_same(&known->ring, a, b)) return a;
  return cell_restricted(&known->ring, cell_join(&known->ring, SIZE_TYPE, a, b),
                         (interval){term->least, term->most});
}

static cell fold_term(inference *known, const facts *const *operands, const size_term *term,
                      const cell *folded) {
  static const opcode arithmetic[] = {
      [SIZE_ADD] = OP_ADD,       [SIZE_SUBTRACT] = OP_SUBTRACT, [SIZE_MULTIPLY] = OP_MULTIPLY,
      [SIZE_DIVIDE] = OP_DIVIDE, [SIZE_MINIMUM] = OP_MINIMUM,   [SIZE_MAXIMUM] = OP_MAXIMUM};
  cell in[COUNT_OF(term->in)] = {0};
  for (size_t i = 0; i < COUNT_OF(in) && term->in[i]; i++) in[i] = folded[term->in[i]->index];
  switch (term->kind) {
  case SIZE_CONSTANT: return cell_of_integer(term->least);
  case SIZE_DIMENSION: return operand_cell(operands, term->operand, term->dimension);
  case SIZE_OPERAND:
    return not_negative(known, operand_cell(operands, term->operand, OPERAND_VALUE));
  case SIZE_WITHIN: return within(known, in[0], in[1].range.upper);
  case SIZE_REPEAT: return either(known, term, in[0], in[1]);
  case SIZE_CHOICE: return either(known, term, in[2], in[3]);
  default: return size_apply(known, arithmetic[term->kind], in[0], in[1]);
  }
}

/* In scratch(). */
static cell *fold_rule(inference *known, const size_rule *rule, const facts *const *in) {
  cell *folded = NEW_ARRAY(scratch(), cell, rule->terms.count);
  for (size_t i = 0; i < rule->terms.count; i++)
    folded[i] = fold_term(known, in, rule->terms.at[i], folded);
  return folded;
}

const size_rule *size_rule_given(const hlo_op *op, const facts *const *in) {
  return size_rule_of(op, &(size_question){.know = know_cell, .context = in});
}

const cell *infer_sizes(inference *known, const hlo_op *op, const facts *const *in) {
  const hlo_shape *result = sized_result(op);
  bool may_vary = op_takes_sizes(op);
  for (size_t i = 0; i < op->operand_count; i++) may_vary |= in[i]->sizes != NULL;
  if (!may_vary) return NULL;
  cell *sizes = NEW_ARRAY(known->memory, cell, result->rank);
  const size_rule *rule = size_rule_given(op, in);
  const cell *folded = fold_rule(known, rule, in);
  for (int d = 0; d < result->rank; d++) {
    interval allowed = {0, result->dims[d]};
    sizes[d] = cell_named(&known->ring,
                          cell_restricted(&known->ring, folded[rule->result[d]->index], allowed));
  }
  return sizes;
}

const bool *prove_requirements(inference *known, const size_rule *rule, const facts *const *in) {
  const cell *folded = fold_rule(known, rule, in);
  bool *proven = NEW_ARRAY(scratch(), bool, rule->requirements.count);
  for (size_t i = 0; i < rule->requirements.count; i++) {
    const size_requirement *wanted = &rule->requirements.at[i];
    interval excess = cell_excess(&known->ring, folded[wanted->a->index], folded[wanted->b->index]);
    proven[i] = excess.upper <= 0 && (wanted->relation == SIZE_AT_MOST || excess.lower >= 0);
  }
  return proven;
}
