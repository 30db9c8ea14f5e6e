#include "interp/reference/reference.h"
#include "tests/kernels/harness.h"

#include <math.h>

static const hlo_type types[] = {HLO_PRED, HLO_S8,  HLO_S16,    HLO_S32, HLO_S64,  HLO_U8,
                                 HLO_U16,  HLO_U32, HLO_U64,    HLO_F16, HLO_BF16, HLO_F32,
                                 HLO_F64,  HLO_S4,  HLO_F8E5M2, HLO_C64, HLO_C128};

/* An op on scalars of one type, but for select's first. */
static hlo_op *op_on(opcode code, hlo_type type, hlo_type result) {
  hlo_op *op = NEW(scratch(), hlo_op), **operands = NEW_ARRAY(scratch(), hlo_op *, 3);
  *op = op_blank(code);
  op->shape = shape_keep(scratch(), shape_scalar(result));
  op->operands = operands;
  op->operand_count = (size_t)op_table[code].arity;
  for (int i = 0; i < 3; i++) {
    operands[i] = NEW(scratch(), hlo_op);
    operands[i]->shape =
        shape_keep(scratch(), shape_scalar(code == OP_SELECT && !i ? HLO_PRED : type));
  }
  return op;
}

static bool is_exact(opcode code) {
  int_list exact =
      INTS(OP_ABS, OP_ADD, OP_CEIL, OP_CLAMP, OP_CONVERT, OP_DIVIDE, OP_FLOOR, OP_FMA, OP_MAXIMUM,
           OP_MINIMUM, OP_MULTIPLY, OP_NEGATE, OP_REMAINDER, OP_ROUND_NEAREST_AFZ,
           OP_ROUND_NEAREST_EVEN, OP_SELECT, OP_SIGN, OP_SQRT, OP_SUBTRACT);
  return int_list_find(exact, code) >= 0;
}

static bool floats_agree(hlo_type type, double got, double want, double ulps) {
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want);
  if (!signbit(got) != !signbit(want)) return false;
  if (isinf(got) || isinf(want)) return got == want;
  const type_info *info = &type_table[type];
  int exponent = (int)greater(want ? ilogb(want) : INT32_MIN, 1 - info->bias);
  return fabs(got - want) <= ldexp(ulps, exponent - info->mantissa_bits);
}

static bool elements_agree(opcode code, hlo_type type, scalar got, scalar want) {
  if (type_is(type, KINDS_BITS)) return got.u == want.u;
  hlo_type part = type_real_of(type);
  double ulps = is_exact(code) ? 0 : type_size(part) < 4 ? 1 : code == OP_ERF ? 8 : 4;
  if (part == type) return floats_agree(type, got.f, want.f, ulps);
  return floats_agree(part, __real__ got.c, __real__ want.c, ulps) &&
         floats_agree(part, __imag__ got.c, __imag__ want.c, ulps);
}

static void check_tile(const hlo_op *op, unsigned scalars, void *const *operands, int64_t count) {
  hlo_type type = op->shape->type;
  void *want = test_buffer((size_t)count * type_size(type));
  for (int64_t at = 0; at < count; at++) {
    scalar values[3];
    for (size_t i = 0; i < op->operand_count; i++)
      values[i] = scalar_load(operand_shape(op, i)->type, operands[i], scalars >> i & 1 ? 0 : at);
    scalar_store(type, want, at, reference_scalar(op, values));
  }
  for (const kernel_isa *const *isa = test_isas(); isa[1]; isa++) {
    const tile_kernel *kernel = tile_prepare(scratch(), *isa, op, scalars);
    void *got = test_buffer((size_t)count * type_size(type));
    kernel->run(kernel, got, operands[0], operands[1], operands[2], count);
    for (int64_t at = 0; at < count; at++) {
      scalar ours = scalar_load(type, got, at), theirs = scalar_load(type, want, at);
      if (elements_agree(op->opcode, type, ours, theirs)) continue;
      hlo_type from = operand_shape(op, 0)->type;
      scalar first = scalar_load(from, operands[0], scalars & 1 ? 0 : at);
      cr_assert_fail("%s: %s of %s %a (%lx) with scalars %u gives %s %a (%lx), not %a (%lx)",
                     (*isa)->name, op_row(op)->name, type_name(from), first.f, (long)first.u,
                     scalars, type_name(type), ours.f, (long)ours.u, theirs.f, (long)theirs.u);
    }
  }
}

static void check_every_form(uint64_t *seed, const hlo_op *op) {
  for (unsigned scalars = 0; scalars < 1u << op->operand_count; scalars++)
    for (int round = 0; round < 8; round++) {
      arena_mark mark = arena_position(scratch());
      int64_t count = round >= 4 ? random_between(seed, 0, 20) : scalars ? 70 + 64 * round : 600;
      void *operands[3] = {NULL};
      for (size_t i = 0; i < op->operand_count; i++) {
        hlo_type type = operand_shape(op, i)->type;
        int64_t length = scalars >> i & 1 ? 1 : count;
        operands[i] = test_buffer((size_t)length * type_size(type));
        fill_values(seed, type, operands[i], length, round < 4 ? (test_values)round : EDGE_CASES);
      }
      check_tile(op, scalars, operands, count);
      arena_rewind(scratch(), mark);
    }
}

KERNEL_TEST(tiles, arithmetic_agrees_with_the_reference) {
  int_list others = INTS(OP_COMPARE, OP_CONVERT, OP_MAP, OP_STOCHASTIC_CONVERT);
  for (opcode code = 0; code < OPCODE_COUNT; code++)
    for (size_t t = 0; t < COUNT_OF(types); t++) {
      hlo_type type = types[t], result = type;
      if (!(op_table[code].flags & ELEMENTWISE) || int_list_find(others, code) >= 0) continue;
      if (code != OP_SELECT && !type_is(type, op_table[code].kinds)) continue;
      if (code == OP_COMPLEX && type != HLO_F32 && type != HLO_F64) continue;
      if (code == OP_COMPLEX) result = type_complex_of(type);
      if (code == OP_ABS || code == OP_REAL || code == OP_IMAG) result = type_real_of(type);
      hlo_op *op = op_on(code, type, code == OP_IS_FINITE ? HLO_PRED : result);
      if (code == OP_REDUCE_PRECISION)
        op->precision.exponent_bits = op->precision.mantissa_bits = 4;
      check_every_form(seed, op);
    }
}

KERNEL_TEST(tiles, division_is_exact_beside_every_multiple) {
  enum { COUNT = 96 };
  for (int round = 0; round < 2000; round++) {
    arena_mark mark = arena_position(scratch());
    hlo_type type = round % 2 ? HLO_S32 : HLO_U32;
    uint32_t divisor = (uint32_t)greater(1, (int64_t)(random_bits(seed) >> (32 + round / 2 % 32)));
    uint32_t most = (type == HLO_S32 ? INT32_MAX : UINT32_MAX) / divisor, values[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
      uint32_t multiple = divisor * (i < 6 ? most : (uint32_t)random_between(seed, 0, most));
      values[i] = (type == HLO_S32 && i % 2 ? 0 - multiple : multiple) + i % 3 - 1;
    }
    if (type == HLO_S32 && PICK(seed, 0, 1)) divisor = 0 - divisor;
    check_tile(op_on(OP_DIVIDE, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    check_tile(op_on(OP_REMAINDER, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(tiles, long_division_is_exact_beside_every_multiple) {
  enum { COUNT = 48 };
  for (int round = 0; round < 1280; round++) {
    arena_mark mark = arena_position(scratch());
    hlo_type type = round % 2 ? HLO_S64 : HLO_U64;
    uint64_t divisor = (random_bits(seed) | (uint64_t)1 << 63) >> round / 2 % 64, values[COUNT];
    if (round % 5 == 0) divisor = (uint64_t)1 << round / 2 % 64;
    uint64_t most = (type == HLO_S64 ? INT64_MAX : UINT64_MAX) / divisor;
    for (uint64_t i = 0; i < COUNT; i++) {
      uint64_t multiple = divisor * (i < 6 || !most ? most : random_bits(seed) % most);
      values[i] = (type == HLO_S64 && i % 2 ? 0 - multiple : multiple) + i % 3 - 1;
    }
    if (type == HLO_S64 && PICK(seed, 0, 1)) divisor = 0 - divisor;
    check_tile(op_on(OP_DIVIDE, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    check_tile(op_on(OP_REMAINDER, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(tiles, small_longs_divide_exactly) {
  enum { COUNT = 40 };
  for (int round = 0; round < 600; round++) {
    arena_mark mark = arena_position(scratch());
    hlo_type type = round % 3 ? HLO_S64 : HLO_U64;
    int64_t least = type == HLO_S64 ? INT32_MIN : 0, values[COUNT];
    int64_t divisor = random_between(seed, least, INT32_MAX) / ((int64_t)1 << round % 31);
    for (int i = 0; i < COUNT; i++) {
      values[i] = random_between(seed, least, INT32_MAX);
      if (i % 2 && divisor) values[i] -= values[i] % divisor;
    }
    values[0] = least - (round % 7 == 0), values[2] = (int64_t)INT32_MAX + (round % 11 == 0);
    check_tile(op_on(OP_DIVIDE, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    check_tile(op_on(OP_REMAINDER, type, type), 2, (void *[3]){values, &divisor}, COUNT);
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(tiles, float_remainders_are_exact_beside_every_multiple) {
  enum { COUNT = 36 };
  for (int round = 0; round < 600; round++) {
    arena_mark mark = arena_position(scratch());
    hlo_type type = round % 2 ? HLO_F32 : HLO_F64;
    double divisor = ldexp(2 * random_unit(seed) - 1, (int)PICK(seed, -140, -3, 0, 9, 100));
    double as[COUNT], bs[COUNT], nudge = type == HLO_F32 ? 0x1p-23 : 0x1p-52;
    for (int i = 0; i < COUNT; i++) {
      double times = trunc(ldexp(2 * random_unit(seed) - 1, round / 2 % 56));
      scalar_store(type, bs, i, (scalar){.f = divisor});
      double multiple = times * scalar_load(type, bs, i).f;
      scalar_store(type, as, i, (scalar){.f = multiple * (1 + (i % 3 - 1) * nudge)});
    }
    check_tile(op_on(OP_REMAINDER, type, type), round & 2, (void *[3]){as, bs}, COUNT);
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(tiles, compares_agree_with_the_reference) {
  for (size_t t = 0; t < COUNT_OF(types); t++)
    for (int direction = COMPARE_EQ; direction <= COMPARE_LT; direction++) {
      hlo_op *op = op_on(OP_COMPARE, types[t], HLO_PRED);
      op->compare.direction = direction;
      check_every_form(seed, op);
      op->compare.order = ORDER_TOTAL;
      if (type_is(types[t], KIND_FLOAT)) check_every_form(seed, op);
      op->compare.order = ORDER_WEAK;
      if (type_is(types[t], KIND_FLOAT)) check_every_form(seed, op);
    }
}

KERNEL_TEST(tiles, converts_agree_with_the_reference) {
  for (size_t from = 0; from < COUNT_OF(types); from++)
    for (size_t to = 0; to < COUNT_OF(types); to++)
      check_every_form(seed, op_on(OP_CONVERT, types[from], types[to]));
}

KERNEL_TEST(tiles, halves_round_to_even_at_every_tie) {
  enum { COUNT = 3 << 16 };
  for (int is_brain = 0; is_brain < 2; is_brain++) {
    hlo_type type = is_brain ? HLO_BF16 : HLO_F16;
    float *values = test_buffer(COUNT * sizeof(float));
    for (uint32_t bits = 0; bits < 1 << 16; bits++) {
      float tie =
          (float)((small_float_decode(type, bits) + small_float_decode(type, (bits + 1) & 0xffff)) /
                  2);
      memcpy(values + 3 * bits, (float[]){nextafterf(tie, 0), tie, nextafterf(tie, 2 * tie)},
             3 * sizeof tie);
    }
    check_tile(op_on(OP_CONVERT, HLO_F32, type), 0, (void *[3]){values}, COUNT);
  }
}

KERNEL_TEST(tiles, own_polynomials_are_within_a_few_ulp) {
  enum { COUNT = 60000 };
  float *values = test_buffer(COUNT * sizeof(float));
  for (int i = 0; i < COUNT; i++)
    values[i] = (float)((2 * random_unit(seed) - 1) * (double)PICK(seed, 1, 4, 10, 110));
  int_list codes = INTS(OP_EXPONENTIAL, OP_EXPONENTIAL_MINUS_ONE, OP_TANH, OP_LOGISTIC, OP_ERF,
                        OP_LOG, OP_LOG_PLUS_ONE, OP_EXP2);
  for (size_t i = 0; i < codes.count; i++)
    check_tile(op_on((opcode)codes.at[i], HLO_F32, HLO_F32), 0, (void *[3]){values}, COUNT);
}

KERNEL_TEST(tiles, sines_are_all_but_correctly_rounded) {
  enum { COUNT = 61 };
  float x[COUNT], y[COUNT];
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    for (int round = 0; round < 400; round++) {
      bool is_sine = round % 2;
      double range = (double)PICK(seed, 1, 10, 1000, 1000000, 3000000);
      for (int i = 0; i < COUNT; i++) {
        double drawn = (2 * random_unit(seed) - 1) * range;
        x[i] =
            (float)(i % 3 ? drawn : rint(drawn / M_PI_2) * M_PI_2); /* Beside a zero or a peak. */
      }
      const tile_kernel *kernel =
          tile_prepare(scratch(), *isa, op_on(is_sine ? OP_SINE : OP_COSINE, HLO_F32, HLO_F32), 0);
      kernel->run(kernel, y, x, NULL, NULL, COUNT);
      for (int i = 0; i < COUNT; i++) {
        double want = is_sine ? sin((double)x[i]) : cos((double)x[i]);
        cr_assert(floats_agree(HLO_F32, y[i], want, 0.57), "%a gives %a, not %a", x[i], y[i], want);
      }
    }
}

KERNEL_TEST(tiles, powers_are_within_an_ulp_and_exact_where_they_can_be) {
  enum { COUNT = 75 };
  double x[COUNT], y[COUNT], got[COUNT];
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    for (int round = 0; round < 200; round++) {
      bool is_whole = round % 4 == 0;
      double range = (double)PICK(seed, 1, 10, 700);
      for (int i = 0; i < COUNT; i++) {
        x[i] = is_whole ? i + 1 : exp((2 * random_unit(seed) - 1) * (round % 2 ? 0.4 : 700));
        y[i] = is_whole ? round / 4 % 9 : (2 * random_unit(seed) - 1) * range / log(x[i]);
      }
      const tile_kernel *kernel =
          tile_prepare(scratch(), *isa, op_on(OP_POWER, HLO_F64, HLO_F64), 0);
      kernel->run(kernel, got, x, y, NULL, COUNT);
      for (int i = 0; i < COUNT; i++)
        cr_assert(floats_agree(HLO_F64, got[i], pow(x[i], y[i]), !is_whole), "%a to %a gives %a",
                  x[i], y[i], got[i]);
    }
}

KERNEL_TEST(tiles, double_exponentials_are_within_a_few_ulp) {
  enum { COUNT = 30000 };
  double *values = test_buffer(COUNT * sizeof(double));
  for (int i = 0; i < COUNT; i++)
    values[i] = (2 * random_unit(seed) - 1) * (double)PICK(seed, 1, 4, 22, 60, 760, 1100);
  int_list codes = INTS(OP_EXPONENTIAL, OP_EXPONENTIAL_MINUS_ONE, OP_TANH, OP_LOGISTIC, OP_EXP2);
  for (size_t i = 0; i < codes.count; i++)
    check_tile(op_on((opcode)codes.at[i], HLO_F64, HLO_F64), 0, (void *[3]){values}, COUNT);
}

KERNEL_TEST(tiles, exponentials_overflow_no_sooner_than_they_must) {
  enum { COUNT = 300 };
  double logs[COUNT], bases[COUNT], exponents[COUNT];
  for (int i = 0; i < COUNT; i++) {
    logs[i] = log(0x1.fffffffffffffp1023) - pow(10, -12 * random_unit(seed));
    bases[i] = i % 2 ? 1 + 9 * random_unit(seed) : random_unit(seed);
    exponents[i] = logs[i] / log(bases[i]);
  }
  int_list codes = INTS(OP_EXPONENTIAL, OP_EXPONENTIAL_MINUS_ONE, OP_SINH, OP_COSH);
  for (size_t i = 0; i < codes.count; i++)
    check_tile(op_on((opcode)codes.at[i], HLO_F64, HLO_F64), 0, (void *[3]){logs}, COUNT);
  check_tile(op_on(OP_POWER, HLO_F64, HLO_F64), 0, (void *[3]){bases, exponents}, COUNT);
}

KERNEL_TEST(tiles, pairs_round_after_each_op) {
  int_list codes = INTS(OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM);
  int found = 0;
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    for (unsigned form = 0; form < 2 * 25 * 8; form++) {
      hlo_type type = form % 2 ? HLO_F32 : HLO_F64;
      opcode first = (opcode)codes.at[form / 2 % 5], second = (opcode)codes.at[form / 10 % 5];
      unsigned scalars = form / 50;
      const tile_kernel *pair = tile_prepare_pair(scratch(), *isa, first, second, type, scalars);
      if (!pair) continue;
      found++;
      double in[3][37], got[37], want[37];
      for (int i = 0; i < 3; i++) fill_values(seed, type, in[i], 37, FRACTIONS);
      const tile_kernel *one = tile_prepare_simple(scratch(), *isa, first, type, scalars & 3);
      const tile_kernel *two = tile_prepare_simple(scratch(), *isa, second, type, scalars >> 1 & 2);
      one->run(one, want, in[0], in[1], NULL, 37);
      two->run(two, want, want, in[2], NULL, 37);
      pair->run(pair, got, in[0], in[1], in[2], 37);
      cr_assert_arr_eq(got, want, 37 * type_size(type));
    }
  cr_assert_gt(found, 0);
}

KERNEL_TEST(tiles, a_pair_of_shifts_rotates) {
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++) {
    const tile_kernel *pair =
        tile_prepare_pair(scratch(), *isa, OP_SHIFT_LEFT, OP_SHIFT_RIGHT_LOGICAL, HLO_U32, 6);
    uint32_t value = 0x12345678, out;
    pair->run(pair, &out, &value, &(uint32_t){8}, &(uint32_t){24}, 1);
    cr_assert_eq(out, 0x34567812);
    pair->run(pair, &out, &value, &(uint32_t){32}, &(uint32_t){4}, 1);
    cr_assert_eq(out, 0x01234567);
  }
}

static void check_reducer(uint64_t *seed, opcode code, hlo_type type) {
  int64_t rows = PICK(seed, 1, 7, 70, 300),
          columns = rows > 7 ? random_between(seed, 1, 20) : random_between(seed, 1, 400);
  int64_t stride = columns + PICK(seed, 0, 0, 3);
  size_t size = type_size(type);
  void *in = test_buffer((size_t)(rows * stride) * size),
       *start = test_buffer((size_t)columns * size);
  bool is_float = type_is(type, KIND_FLOAT), is_order = code == OP_MAXIMUM || code == OP_MINIMUM;
  fill_values(seed, type, in, rows * stride,
              !is_float                      ? ANY_BITS
              : is_order && PICK(seed, 0, 1) ? EDGE_CASES
                                             : SMALL_INTEGERS);
  for (int64_t i = 0; is_float && code == OP_MULTIPLY && i < rows * stride; i++)
    scalar_store(type, in, i, (scalar){.f = (double)PICK(seed, -1, 1)});
  fill_values(seed, type, start, columns, SMALL_INTEGERS);
  const hlo_op *op = op_on(code, type, type);
  scalar want_rows[300], want_columns[400];
  for (int64_t r = 0; r < rows; r++)
    for (int64_t c = 0; c < columns; c++) {
      scalar next = scalar_load(type, in, r * stride + c);
      want_rows[r] = c ? reference_scalar(op, (scalar[]){want_rows[r], next}) : next;
      want_columns[c] =
          reference_scalar(op, (scalar[]){r ? want_columns[c] : scalar_load(type, start, c), next});
    }
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++) {
    const tile_reducer *reducer = tile_reducer_for(*isa, code, type);
    void *out = test_buffer((size_t)rows * size),
         *totals = arena_copy(scratch(), start, (size_t)columns, size);
    reducer->rows(out, in, rows, columns, stride);
    reducer->columns(totals, in, rows, columns, stride);
    bool agree = true;
    for (int64_t r = 0; r < rows; r++)
      agree &= elements_agree(code, type, scalar_load(type, out, r), want_rows[r]);
    for (int64_t c = 0; c < columns; c++)
      agree &= elements_agree(code, type, scalar_load(type, totals, c), want_columns[c]);
    cr_assert(agree, "%s: %s of %s[%ld,%ld]", (*isa)->name, op_table[code].name, type_name(type),
              (long)rows, (long)columns);
  }
}

KERNEL_TEST(tiles, reducers_agree_with_a_plain_fold) {
  int_list codes = INTS(OP_ADD, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM, OP_AND, OP_OR, OP_XOR);
  for (size_t c = 0; c < codes.count; c++)
    for (hlo_type type = HLO_PRED; type <= HLO_F64; type++)
      for (int round = 0; round < 12 && type != HLO_F16; round++)
        if (type_is(type, op_table[codes.at[c]].kinds))
          check_reducer(seed, (opcode)codes.at[c], type);
  cr_assert_null(tile_reducer_for(&portable_isa, OP_ADD, HLO_BF16));
}

KERNEL_TEST(tiles, iota_counts_and_repeats) {
  for (int round = 0; round < 300; round++) {
    hlo_type type = types[random_bits(seed) % COUNT_OF(types)];
    int64_t first = random_between(seed, 0, 5000), count = random_between(seed, 0, 700);
    int64_t repeat = PICK(seed, 1, 1, 2, 9, 400), period = PICK(seed, 1, 3, 50, 100000);
    void *got = test_buffer((size_t)count * type_size(type)),
         *want = test_buffer((size_t)count * type_size(type));
    tile_iota(got, type, first, count, repeat, period);
    for (int64_t i = 0; i < count; i++)
      scalar_store(type, want, i,
                   scalar_convert(HLO_S64, type, (scalar){.s = (first + i) / repeat % period}));
    cr_assert_arr_eq(got, want, (size_t)count * type_size(type));
  }
}

Test(tiles, an_unknown_instruction_set_is_refused) {
  trap attempt;
  TRY (attempt) isa_choose("mmx");
  FAILS(trap_end(&attempt), "unknown instruction set `mmx`");
}

KERNEL_TEST(tiles, the_option_overrides_the_environment) {
  setenv("DYNHLO_ISA", "portable", 1);
  cr_assert_str_eq(isa_name(isa_choose(NULL)), "portable");
  setenv("DYNHLO_ISA", "mmx", 1);
  cr_assert_str_eq(isa_name(isa_choose("portable")), "portable");
}
