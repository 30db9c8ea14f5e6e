/* Ops are held against the reference's substitution, and LAPACK's targets against LAPACK. */
#include "tests/kernels/harness.h"

#include <math.h>

/* On both sides of each tier's limit, and of each panel's width. */
static int64_t some_size(uint64_t *seed, int round) {
  if (round % 16 == 15) return PICK(seed, 128, 131, 150, 200);
  if (round % 8 == 0) return random_between(seed, 9, 17);
  return round % 2 ? random_between(seed, 0, 9) : random_between(seed, 9, 70);
}

static const char *some_batch(uint64_t *seed, int64_t size) {
  int64_t last = size > 70 ? 1 : size < 20 ? 7 : 4;
  return ARGS("", "2,", "", "3,2,", "0,", "21,", "3,7,", "11,")[random_between(seed, 0, last)];
}

static const char *matrices(const char *type, const char *batch, int64_t rows, int64_t columns) {
  return FORMAT("%s[%s%ld,%ld]", type, batch, (long)rows, (long)columns);
}

static const char *statuses(const char *batch) {
  return FORMAT("s32[%.*s]", (int)greater((int64_t)strlen(batch) - 1, 0), batch);
}

static const char *target(const char *type, const char *routine, const char *options) {
  return FORMAT("custom_call_target=\"lapack_%c%s_ffi\", backend_config={%s}",
                strcmp(type, "f32") ? 'd' : 's', routine, options);
}

static int64_t columns_of(const hlo_literal *a) { return a->shape.dims[a->shape.rank - 1]; }
static int64_t rows_of(const hlo_literal *a) { return a->shape.dims[a->shape.rank - 2]; }
static bool is_diagonal(const hlo_literal *a, int64_t i) {
  return i / columns_of(a) % rows_of(a) == i % columns_of(a);
}

/* Either triangle is then well conditioned, and positive definite when mirrored. */
static void make_dominant(uint64_t *seed, hlo_literal *const *operands) {
  hlo_literal *a = operands[0];
  for (int64_t i = 0; i < shape_element_count(&a->shape); i++) {
    double other = literal_get(a, i).f / (double)greater(rows_of(a), columns_of(a));
    literal_set(a, i, (scalar){.f = is_diagonal(a, i) ? 1.5 + random_unit(seed) : other});
  }
}

/* Each column's pivot is then clear, whatever the rounding. */
static void make_dominant_and_shuffle(uint64_t *seed, hlo_literal *const *operands) {
  make_dominant(seed, operands);
  hlo_literal *a = operands[0];
  int64_t columns = columns_of(a);
  for (int64_t start = 0; start < shape_element_count(&a->shape); start += columns) {
    int64_t other = start - columns * random_between(seed, 0, start / columns % rows_of(a));
    for (int64_t c = 0; c < columns; c++) {
      scalar held = literal_get(a, start + c);
      literal_set(a, start + c, literal_get(a, other + c));
      literal_set(a, other + c, held);
    }
  }
}

/* So few entries are off the diagonal of ones that a solution is exact. */
static void make_sparse_with_oddities(uint64_t *seed, hlo_literal *const *operands) {
  static const double oddities[] = {0, NAN, INFINITY};
  hlo_literal *a = operands[0];
  int64_t count = shape_element_count(&a->shape), size = columns_of(a);
  for (int64_t i = 0; i < count; i++)
    literal_set(a, i, (scalar){.f = is_diagonal(a, i) || !random_between(seed, 0, size)});
  for (int side = 0; side < 2; side++) {
    if (!(count = shape_element_count(&operands[side]->shape))) return;
    int64_t place = random_between(seed, 0, count - 1);
    if (!side && PICK(seed, 0, 1)) place = place % size * (size + 1);
    literal_set(operands[side], place, (scalar){.f = oddities[PICK(seed, 0, 0, 1, 2)]});
  }
}

static const char *some_solve(uint64_t *seed, int round) {
  const char *type = PICK(seed, 0, 1) ? "f32" : "f64";
  int64_t size = some_size(seed, round), others = PICK(seed, 0, 1, 1, 2, 3, 7, 17, 33, 70);
  const char *batch = some_batch(seed, size);
  bool left = PICK(seed, 0, 1), lower = PICK(seed, 0, 1), unit = PICK(seed, 0, 1);
  int64_t transpose = PICK(seed, 0, 0, 1, 2);
  const char *b = matrices(type, batch, left ? size : others, left ? others : size);
  const char *start = FORMAT("ENTRY e { a = %s parameter(0) b = %s parameter(1) ROOT x = %s",
                             matrices(type, batch, size, size), b, b);
  if (PICK(seed, 0, 1))
    return FORMAT("%s triangular-solve(a, b), left_side=%s, lower=%s, unit_diagonal=%s, "
                  "transpose_a=%s }",
                  start, left ? "true" : "false", lower ? "true" : "false", unit ? "true" : "false",
                  ARGS("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")[transpose]);
  const char *options = FORMAT("side = %d, uplo = %d, diag = %d, trans_x = %d", left ? 'L' : 'R',
                               lower ? 'L' : 'U', unit ? 'U' : 'N', "NTC"[transpose]);
  return FORMAT("%s custom-call(a, b), %s }", start, target(type, "trsm", options));
}

KERNEL_TEST(triangular_solve, takes_every_form) {
  for (int round = 0; round < 240; round++)
    check_kernel_after(seed, FRACTIONS, some_solve(seed, round), make_dominant);
}

KERNEL_TEST(triangular_solve, keeps_nans_infinities_and_zero_pivots) {
  for (int round = 0; round < 160; round++)
    check_kernel_after(seed, SMALL_INTEGERS, some_solve(seed, round), make_sparse_with_oddities);
}

static const char *some_cholesky(uint64_t *seed, int round, bool is_op) {
  const char *type = PICK(seed, 0, 1) ? "f32" : "f64";
  int64_t size = some_size(seed, round);
  const char *batch = some_batch(seed, size), *a = matrices(type, batch, size, size);
  bool lower = PICK(seed, 0, 1);
  if (is_op)
    return FORMAT("ENTRY e { a = %s parameter(0) ROOT l = cholesky(a), lower=%s }", a,
                  lower ? "true" : "false");
  return FORMAT("ENTRY e { a = %s parameter(0) ROOT l = (%s, %s) custom-call(a), %s }", a, a,
                statuses(batch), target(type, "potrf", lower ? "uplo = 76" : "uplo = 85"));
}

KERNEL_TEST(cholesky, reads_one_triangle) {
  for (int round = 0; round < 128; round++)
    check_kernel_after(seed, FRACTIONS, some_cholesky(seed, round, PICK(seed, 0, 1)),
                       make_dominant);
}

/* Of the identity, but for one pivot in the first matrix. */
static void spoil_a_pivot(uint64_t *seed, hlo_literal *a, double value) {
  int64_t count = shape_element_count(&a->shape), size = columns_of(a);
  for (int64_t i = 0; i < count; i++) literal_set(a, i, (scalar){.f = is_diagonal(a, i)});
  if (count) literal_set(a, random_between(seed, 0, size - 1) * (size + 1), (scalar){.f = value});
}

static void make_indefinite(uint64_t *seed, hlo_literal *const *operands) {
  spoil_a_pivot(seed, operands[0], (double)PICK(seed, 0, -2));
}

static void make_unknown(uint64_t *seed, hlo_literal *const *operands) {
  spoil_a_pivot(seed, operands[0], NAN);
}

KERNEL_TEST(cholesky, fails_with_nans_or_a_status) {
  for (int round = 0; round < 32; round++) {
    check_kernel_after(seed, SMALL_INTEGERS, some_cholesky(seed, round, true), make_unknown);
    check_kernel_after(seed, SMALL_INTEGERS, some_cholesky(seed, round, true), make_indefinite);
    check_kernel_after(seed, SMALL_INTEGERS, some_cholesky(seed, round, false), make_indefinite);
  }
}

static const char *some_lu(uint64_t *seed, int round) {
  const char *type = PICK(seed, 0, 1) ? "f32" : "f64";
  int64_t rows = some_size(seed, round);
  int64_t columns = PICK(seed, 0, 1) ? rows : some_size(seed, round + (int)PICK(seed, 0, 0, 1));
  const char *batch = some_batch(seed, greater(rows, columns));
  const char *a = matrices(type, batch, rows, columns);
  return FORMAT("ENTRY e { a = %s parameter(0) ROOT l = (%s, s32[%s%ld], %s) custom-call(a), %s }",
                a, a, batch, (long)lesser(rows, columns), statuses(batch),
                target(type, "getrf", ""));
}

KERNEL_TEST(lu, swaps_rows_as_lapack_does) {
  for (int round = 0; round < 160; round++)
    check_kernel_after(seed, FRACTIONS, some_lu(seed, round), make_dominant_and_shuffle);
}

/* Ones, so that every pivot is tied, and then zero. */
static void make_rank_one(uint64_t *seed, hlo_literal *const *operands) {
  (void)seed;
  for (int64_t i = 0; i < shape_element_count(&operands[0]->shape); i++)
    literal_set(operands[0], i, (scalar){.f = 1});
}

static void zero_a_column(uint64_t *seed, hlo_literal *const *operands) {
  make_dominant_and_shuffle(seed, operands);
  int64_t count = shape_element_count(&operands[0]->shape), columns = columns_of(operands[0]);
  for (int64_t i = count ? lesser(rows_of(operands[0]), columns) - 1 : 0; i < count; i += columns)
    literal_set(operands[0], i, (scalar){.f = 0});
}

KERNEL_TEST(lu, reports_the_first_zero_pivot) {
  for (int round = 0; round < 32; round++) {
    check_kernel_after(seed, SMALL_INTEGERS, some_lu(seed, round), make_rank_one);
    check_kernel_after(seed, FRACTIONS, some_lu(seed, round), zero_a_column);
  }
}

KERNEL_TEST(lapack_call, reads_any_strides) {
  for (int round = 0; round < 20; round++) {
    long m = random_between(seed, 0, 6), n = random_between(seed, 0, 6), k = lesser(m, n);
    check_kernel(seed, FRACTIONS,
                 FORMAT("ENTRY e { a = f64[3,%ld,%ld] parameter(0) ROOT r = (f64[3,%ld,%ld], "
                        "f64[3,%ld], f64[3,%ld,%ld], f64[3,%ld,%ld], s32[3]) custom-call(a), %s }",
                        m, n, m, n, k, m, m, n, n, target("f64", "gesdd", "mode = 65")));
    check_kernel(seed, FRACTIONS,
                 FORMAT("ENTRY e { a = c128[2,2,%ld,%ld] parameter(0) ROOT r = (c128[2,2,%ld,%ld], "
                        "c128[2,2,%ld]) custom-call(a), custom_call_target=\"lapack_zgeqrf_ffi\" }",
                        m, n, m, n, k));
  }
}

/* The first matrix is among them, so it cannot show what memory the routine takes. */
static void spoil_some(uint64_t *seed, hlo_literal *const *operands) {
  literal_set(operands[0], 0, (scalar){.f = NAN});
  for (int i = 0; i < 20; i++)
    literal_set(operands[0], random_between(seed, 0, 9 * 900 - 1), (scalar){.f = INFINITY});
}

KERNEL_TEST(lapack_call, shares_a_batch_among_threads) {
  const char *start = "ENTRY e { a = f64[900,3,3] parameter(0) ROOT r = (f64[900,3,3], f64[900,3],";
  check_kernel_after(seed, SMALL_INTEGERS,
                     FORMAT("%s s32[900]) custom-call(a), %s }", start,
                            target("f64", "syevd", "mode = 86, uplo = 76")),
                     spoil_some);
  check_kernel(seed, FRACTIONS,
               FORMAT("%s f64[900,3,3], f64[900,3,3], s32[900]) custom-call(a), %s }", start,
                      target("f64", "gesdd", "mode = 65")));
}
