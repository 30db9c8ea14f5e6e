/* Each element-wise op, on the values where processors differ from HLO, against the reference. */
#include "interp/fast/codegen/arrays.h"
#include "interp/reference/reference.h"
#include "tests/codegen/helpers.h"

#include <math.h>

static const hlo_type types[] = {HLO_PRED, HLO_S8,  HLO_U8,  HLO_S16, HLO_U16, HLO_S32, HLO_U32,
                                 HLO_S64,  HLO_U64, HLO_F32, HLO_F64, HLO_C64, HLO_C128};

enum { EDGES = 24 };

static scalar edge(hlo_type type, int64_t i) {
  static const double floats[EDGES] = {0,      -0.0,   NAN,   INFINITY,   -INFINITY, 1,
                                       -1,     0.5,    -2.5,  0.49999997, 3.5,       1e-40,
                                       127,    -128.5, 256,   65535.5,    0x1p31,    -0x1p31,
                                       0x1p32, 0x1p63, -1e19, 8388609,    3e38,      0.1};
  static const int64_t integers[EDGES - 4] = {
      0,  1,  -1, 2,  -2, 3,   7,    -7,   8,        15,
      16, 31, 32, 63, 64, 100, -641, 4097, 16777217, 0x123456789abcdef};
  if (type_is(type, KIND_COMPLEX))
    return scalar_narrow(type,
                         (scalar){.c = __builtin_complex(floats[i], floats[(i * 7 + 5) % EDGES])});
  if (type_is(type, KIND_FLOAT)) return scalar_narrow(type, (scalar){.f = floats[i]});
  uint64_t top = UINT64_C(1) << (type_table[type].bits - 1);
  uint64_t bits = i < EDGES - 4 ? (uint64_t)integers[i] : top + (uint64_t)(i - (EDGES - 2));
  return scalar_narrow(type, (scalar){.u = type == HLO_PRED ? (uint64_t)i % 2 : bits});
}

typedef struct trial {
  const hlo_op *op;
  int lanes;
  int64_t known; /* Which edge the last operand is, as a constant; or -1. */
} trial;

enum { CASES = EDGES * EDGES };

static hlo_literal *operand_cases(const trial *t, size_t k) {
  hlo_shape shape = *operand_shape(t->op, k);
  hlo_literal *cases = literal_new(&shape);
  for (int64_t i = 0; i < CASES; i++) {
    int64_t which[] = {i / EDGES, i % EDGES, (i / EDGES + 5 * i) % EDGES};
    bool is_known = t->known >= 0 && k + 1 == t->op->operand_count;
    literal_set(cases, i, edge(shape.type, is_known ? t->known : which[k]));
  }
  return cases;
}

static ssa_place place_in(ssa *f, hlo_type type, ssa_value index) {
  ssa_area area = {ssa_new_argument(f), .size = CASES * (int64_t)type_size(type),
                   .unit = part_size(type)};
  return place_of_element(f, (ssa_place){.area = ssa_new_area(f, area)}, type, index, 0);
}

/* Returns whether the op is generated in this form. */
static bool try_op(const char *isa, const trial *t) {
  const hlo_op *op = t->op;
  hlo_literal *arrays[4], *want = literal_new(op->shape);
  ssa f;
  ssa_start(&f, processor_for(isa_choose(isa)));
  ssa_value index = ssa_constant(&f, SSA_WORD, 0);
  ssa_loop(&f, &index, 1);
  ssa_exit_unless(&f, ssa_compare(&f, IS_LESS, index, ssa_constant(&f, SSA_WORD, CASES)));
  number in[3] = {0};
  for (size_t k = 0; k < op->operand_count; k++) {
    hlo_type type = operand_shape(op, k)->type;
    if (t->lanes > 1 && !type_has_lanes(type)) return false;
    arrays[k] = literal_guarded(operand_cases(t, k), true);
    in[k] = number_load(&f, type, t->lanes, place_in(&f, type, index));
    if (t->known < 0 || k + 1 < op->operand_count) continue;
    in[k] = number_constant(&f, type, arrays[k]->data);
    if (t->lanes > 1) in[k] = number_splat(&f, in[k], t->lanes);
  }
  number result =
      number_compute(&f, &(formula){.code = op->opcode, .attributes = op}, op->shape->type, in);
  if (!result.part[0]) return false;
  number_store(&f, place_in(&f, op->shape->type, index), result);
  ssa_value next = ssa_with_number(&f, SSA_ADD, index, t->lanes);
  ssa_repeat(&f, &index, &next, 1);

  const machine_code *code = machine_code_new(scratch(), &f, SIZE_MAX);
  hlo_literal *got = arrays[op->operand_count] = literal_zeros(op->shape);
  void *state = arena_allocate(scratch(), code->state_size, 1);
  for (size_t k = 0; k <= op->operand_count; k++)
    *machine_argument(state, 1 + (int64_t)k) = (int64_t)(intptr_t)arrays[k]->data;
  machine_code_run(code, state, NULL);
  if (op->opcode == OP_BITCAST_CONVERT) want = literal_alias(arrays[0], op->shape, arrays[0]->data);
  for (int64_t i = 0; op->opcode != OP_BITCAST_CONVERT && i < CASES; i++) {
    scalar values[3];
    for (size_t k = 0; k < op->operand_count; k++) values[k] = literal_get(arrays[k], i);
    literal_set(want, i, reference_scalar(op, values));
  }
  if (!literals_identical(got, want))
    cr_expect_fail("%s from %s to %s on %s, %d lanes, constant %d", op_row(op)->name,
                   type_name(operand_shape(op, op->operand_count - 1)->type),
                   type_name(op->shape->type), isa, t->lanes, (int)t->known);
  return true;
}

/* Tries every form of `y = RESULT[] text`, on a and b and c of the type, and on the pred p. Returns
 * whether it is generated for single elements. */
static bool try_forms(const char *isa, hlo_type type, hlo_type result, const char *text) {
  arena_mark mark = arena_position(scratch());
  const char *shape = FORMAT("%s[%d]", type_name(type), CASES);
  const char *source =
      FORMAT("ENTRY e { a = %s parameter(0)\n b = %s parameter(1)\n c = %s parameter(2)\n"
             "p = pred[%d] parameter(3)\n ROOT y = %s[%d] %s }",
             shape, shape, shape, CASES, type_name(result), CASES, text);
  trial t = {held_module(source)->entry->root, 1, -1};
  bool is_generated = try_op(isa, &t);
  int bytes = processor_for(isa_choose(isa))->vector_bytes;
  bool is_long = type_size(type) == 8 || type_size(result) == 8;
  const int lanes[] = {1, bytes == 64 ? FEWEST_LANES : 1, bytes / 8, is_long ? 0 : bytes / 4};
  for (size_t i = 0; i < COUNT_OF(lanes) && lanes[i]; i++)
    for (t.lanes = lanes[i], t.known = -1; t.known < (t.op->operand_count == 2 ? EDGES : 1);
         t.known++)
      try_op(isa, &t);
  arena_rewind(scratch(), mark);
  return is_generated;
}

static void try_on_kinds(const char *isa, int kinds, const char *const *texts) {
  for (; *texts; texts++)
    for (size_t i = 0; i < COUNT_OF(types); i++)
      if (type_is(types[i], kinds))
        cr_expect(try_forms(isa, types[i], types[i], *texts), "%s on %s", *texts,
                  type_name(types[i]));
}

FOR_EACH_ISA(arithmetic, on_all_numbers) {
  try_on_kinds(isa, KINDS_ALL, ARGS("add(a, b)", "multiply(a, b)", "select(p, a, b)"));
  try_on_kinds(isa, KINDS_NUMBER, ARGS("subtract(a, b)", "negate(a)"));
  try_on_kinds(isa, KINDS_REAL, ARGS("minimum(a, b)", "maximum(a, b)", "clamp(a, b, c)"));
  try_on_kinds(isa, KINDS_INTEGER | KIND_FLOAT, ARGS("divide(a, b)", "abs(a)", "sign(a)"));
}

FOR_EACH_ISA(arithmetic, on_bits) {
  try_on_kinds(isa, KINDS_BITS, ARGS("and(a, b)", "or(a, b)", "xor(a, b)", "not(a)"));
  try_on_kinds(isa, KINDS_INTEGER,
               ARGS("remainder(a, b)", "shift-left(a, b)", "shift-right-logical(a, b)",
                    "shift-right-arithmetic(a, b)"));
}

FOR_EACH_ISA(arithmetic, on_floats) {
  try_on_kinds(isa, KIND_FLOAT,
               ARGS("sqrt(a)", "floor(a)", "ceil(a)", "round-nearest-even(a)",
                    "round-nearest-afz(a)", "fma(a, b, c)"));
  cr_expect(try_forms(isa, HLO_F64, HLO_F64, "rsqrt(a)"));
  for (hlo_type type = HLO_F32; type <= HLO_F64; type++) {
    cr_expect(try_forms(isa, type, HLO_PRED, "is-finite(a)"));
    cr_expect(try_forms(isa, type, type_complex_of(type), "complex(a, b)"));
    cr_expect(try_forms(isa, type_complex_of(type), type, "imag(a)"));
  }
}

FOR_EACH_ISA(arithmetic, comparisons) {
  static const char *const directions[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
  for (size_t d = 0; d < COUNT_OF(directions); d++)
    for (size_t i = 0; i < COUNT_OF(types) && type_is(types[i], KINDS_REAL); i++) {
      const char *text = FORMAT("compare(a, b), direction=%s", directions[d]);
      cr_expect(try_forms(isa, types[i], HLO_PRED, text));
      for (int order = ORDER_TOTAL; type_is(types[i], KIND_FLOAT) && order <= ORDER_WEAK;
           order += ORDER_WEAK - ORDER_TOTAL)
        try_forms(isa, types[i], HLO_PRED, FORMAT("%s, order=%s", text, order_words[order]));
    }
}

FOR_EACH_ISA(arithmetic, conversions) {
  for (size_t i = 0; i < COUNT_OF(types); i++)
    for (size_t j = 0; j < COUNT_OF(types); j++) {
      hlo_type from = types[i], to = types[j];
      bool is_rare = !type_is(from, KINDS_REAL) || !type_is(to, KINDS_REAL) || from == HLO_U64 ||
                     to == HLO_U64;
      cr_expect(try_forms(isa, from, to, "convert(a)") || is_rare, "%s to %s", type_name(from),
                type_name(to));
      if (type_table[from].bits == type_table[to].bits &&
          type_is(from, KINDS_INTEGER | KIND_FLOAT) && type_is(to, KINDS_INTEGER | KIND_FLOAT))
        cr_expect(try_forms(isa, from, to, "bitcast-convert(a)"));
    }
}
