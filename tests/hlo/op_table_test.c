/* Walks the tables of ops and of custom-call targets, for gaps and for flags that are untrue. */
#include "interp/reference/reference.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

Test(op_table, every_name_finds_its_row) {
  for (opcode code = 0; code < OPCODE_COUNT; code++)
    cr_expect_eq(opcode_named(op_table[code].name, strlen(op_table[code].name)), code, "%s",
                 op_table[code].name);
  cr_expect_eq(opcode_named("add-", 4), OPCODE_COUNT);
}

static bool is_given(const char *column) { return strcmp(column, "0") != 0; }

static bool is_among(opcode code, const opcode *codes) {
  while (*codes != code && *codes != OPCODE_COUNT) codes++;
  return *codes == code;
}
#define IS_AMONG(code, ...) is_among(code, (opcode[]){__VA_ARGS__, OPCODE_COUNT})

Test(op_table, array_ops_have_definitions_and_linear_ones_transposes) {
  static const struct {
    const char *reference, *jvp, *transpose;
  } rows[] = {
#define OP(id, name, arity, callees, kinds, flags, rule, reference, jvp, transpose, ...)           \
  {#reference, #jvp, #transpose},
#include "hlo/ops.def"
  };
  for (opcode code = 0; code < OPCODE_COUNT; code++) {
    const op_info *row = &op_table[code];
    bool computes = row->flags & (ELEMENTWISE | SIZED) &&
                    !IS_AMONG(code, OP_GET_DIMENSION_SIZE, OP_SET_DIMENSION_SIZE);
    cr_expect_eq(is_given(rows[code].reference), computes, "the definition of %s", row->name);
    if (strstr(rows[code].jvp, "linear"))
      cr_expect(is_given(rows[code].transpose), "the transpose of %s", row->name);
  }
}

Test(op_table, scalar_ops_have_a_value_for_each_kind_that_they_take) {
  static const struct {
    opcode code;
    const char *mlir_name, *real, *on_complex;
  } rows[] = {
#define SCALAR_OP(id, name, arity, kinds, flags, rule, function, mlir_name, real, on_complex, ...) \
  {OP_##id, mlir_name, #real, #on_complex},
#include "hlo/ops.def"
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    opcode code = rows[i].code;
    const op_info *row = &op_table[code];
    bool is_elsewhere = IS_AMONG(code, OP_COMPLEX, OP_IMAG, OP_IS_FINITE, OP_MAXIMUM, OP_MINIMUM);
    cr_expect_eq(is_given(rows[i].real), row->kinds & KIND_FLOAT && !is_elsewhere, "%s", row->name);
    is_elsewhere |= IS_AMONG(code, OP_ABS, OP_REAL);
    cr_expect_eq(is_given(rows[i].on_complex), row->kinds & KIND_COMPLEX && !is_elsewhere, "%s",
                 row->name);
    cr_assert_eq(strlen(rows[i].mlir_name), strlen(row->name), "%s", row->name);
    for (size_t k = 0; row->name[k]; k++)
      cr_expect_eq(rows[i].mlir_name[k], row->name[k] == '-' ? '_' : row->name[k], "%s", row->name);
  }
}

static void expect_monotonic(opcode code, size_t position) {
  static const double rising[] = {-INFINITY, -1e300, -7, -3, -1,    -0.5,    0,
                                  0.5,       1,      3,  7,  1e300, INFINITY};
  hlo_shape shape = shape_scalar(HLO_F64);
  hlo_op operand = {.shape = &shape}, op = op_blank(code);
  op.shape = &shape;
  op.operands = (hlo_op *[]){&operand, &operand, &operand};
  op.operand_count = (size_t)op_table[code].arity;
  op.precision.exponent_bits = op.precision.mantissa_bits = 3;
  scalar operands[] = {{.f = 0.25}, {.f = 0.5}, {.f = 2}};
  bool never_falls = true, never_rises = true;
  double last = 0;
  for (size_t i = 0; i < COUNT_OF(rising); i++) {
    operands[position].f = rising[i];
    double value = reference_scalar(&op, operands).f;
    never_falls &= i == 0 || value >= last;
    never_rises &= i == 0 || value <= last;
    last = value;
  }
  cr_expect(never_falls || never_rises, "%s in operand %zu", op_table[code].name, position);
}

Test(op_table, monotonic_ops_are_so) {
  for (opcode code = 0; code < OPCODE_COUNT; code++)
    for (int i = 0; op_table[code].flags & MONOTONIC && i < op_table[code].arity; i++)
      expect_monotonic(code, (size_t)i);
}

Test(op_table, targets_are_found_by_their_whole_names) {
  for (target_id id = TARGET_NONE + 1; id < TARGET_COUNT; id++)
    if (!strpbrk(target_table[id].name, "*["))
      cr_expect_eq(target_named(target_table[id].name), id, "%s", target_table[id].name);
  cr_expect_eq(target_named("xla.sdy.FuncResultSharding"), TARGET_SHARDY);
  cr_expect_eq(target_named("lapack_zpotrf_ffi"), TARGET_POTRF);
  cr_expect_eq(target_named("lapack_dgehrd_ffi"), TARGET_OTHER_LAPACK);
  static const char *const others[] = {"", "*", "Top", "TopK2", "topk", "lapack_dpotrf"};
  for (size_t i = 0; i < COUNT_OF(others); i++)
    cr_expect_eq(target_named(others[i]), TARGET_NONE, "%s", others[i]);
}
