/* JAX's LAPACK targets in all four types. Expected values are worked by hand, and chosen to be
 * free of the signs and orders that LAPACK leaves open. */
#include "hlo/base/text.h"
#include "hlo/base/trap.h"
#include "hlo/literal.h"
#include "interp/custom_calls/large_stack.h"
#include "tests/reference/checks.h"

#include <pthread.h>
#include <string.h>

typedef struct lapack_type {
  const char *letter, *name, *real, *complex_name, *orgqr, *syevd, *sytrd;
} lapack_type;

static const lapack_type types[] = {{"s", "f32", "f32", "c64", "orgqr", "syevd", "sytrd"},
                                    {"d", "f64", "f64", "c128", "orgqr", "syevd", "sytrd"},
                                    {"c", "c64", "f32", "c64", "ungqr", "heevd", "hetrd"},
                                    {"z", "c128", "f64", "c128", "ungqr", "heevd", "hetrd"}};
enum { REAL_TYPES = 1, COMPLEX_TYPES = 2, ALL_TYPES = 3 };

/* $T is the type, $R and $C its real and complex counterparts, $Q, $E and $D the routines whose
 * names depend on it, and @name; a target. The matrix becomes the op `a`. */
static const char *expanded(arena *memory, const lapack_type *type, const char *matrix,
                            const char *ops) {
  static const char keys[] = "TRCQED";
  const char *values[] = {type->name,  type->real,  type->complex_name,
                          type->orgqr, type->syevd, type->sytrd};
  int shape_length = (int)strcspn(matrix, " ");
  text out = {.memory = memory};
  text_printf(&out, "given = f64%.*s constant(%s)\na = %s%.*s convert(given)\n", shape_length,
              matrix, matrix + shape_length, type->name, shape_length, matrix);
  for (; *ops; ops++) {
    if (*ops == '$')
      text_add(&out, values[strchr(keys, *++ops) - keys]);
    else if (*ops == '@')
      text_printf(&out, "custom_call_target=\"lapack_%s", type->letter);
    else if (*ops == ';')
      text_add(&out, "_ffi\"");
    else
      text_add_char(&out, *ops);
  }
  return text_string(&out);
}

static void expect_values(hlo_literal *got, const char *want, int line) {
  hlo_literal *wanted = literal_of(want);
  bool is_tuple = shape_is_tuple(&wanted->shape);
  cr_assert_eq(got->shape.count, wanted->shape.count);
  for (size_t i = 0; i < (is_tuple ? wanted->shape.count : 1); i++) {
    hlo_literal *part, *wanted_part;
    OK(hlo_literal_convert(is_tuple ? got->elements[i] : got, HLO_C128, &part));
    OK(hlo_literal_convert(is_tuple ? wanted->elements[i] : wanted, HLO_C128, &wanted_part));
    expect_close(part, wanted_part, 1e-5, __FILE__, line);
    hlo_literal_release(part);
    hlo_literal_release(wanted_part);
  }
  hlo_literal_release(wanted);
  hlo_literal_release(got);
}

#define IN_TYPES(kinds, matrix, ops, want) expect_in_types(kinds, matrix, ops, want, __LINE__)
static void expect_in_types(int kinds, const char *matrix, const char *ops, const char *want,
                            int line) {
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    if (!(kinds & (i < 2 ? REAL_TYPES : COMPLEX_TYPES))) continue;
    arena memory = {0};
    hlo_literal *got;
    expect_no_error(run_text(expanded(&memory, &types[i], matrix, ops), NULL, NULL, &got), __FILE__,
                    line);
    expect_values(got, want, line);
    arena_free(&memory);
  }
}

#define PART(name, index) name " = get-tuple-element(r), index=" #index "\n"
#define PRODUCT(name, left, right)                                                                 \
  name " = dot(" left ", " right "), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n"

Test(lapack, getrf_in_batches) {
  IN_TYPES(ALL_TYPES, "[2,2,2] {{{1, 2}, {4, 4}}, {{1, 1}, {1, 1}}}",
           "ROOT r = ($T[2,2,2], s32[2,2], s32[2]) custom-call(a), @getrf;",
           "(f64[2,2,2] {{{4, 4}, {0.25, 1}}, {{1, 1}, {1, 0}}}, s32[2,2] {{2, 2}, {1, 2}}, s32[2] "
           "{0, 2})");
}

Test(lapack, potrf_at_actual_sizes) {
  IN_TYPES(
      ALL_TYPES, "[3,3] {{4, 7, 7}, {2, 5, 7}, {7, 7, 7}}",
      "n = s32[] constant(2)\n"
      "b = set-dimension-size(a, n), dimensions={0}\n"
      "ROOT r = ($T[<=2,<=9], s32[]) custom-call(b), @potrf;, backend_config={uplo = 76 : ui8}",
      "(f64[2,2] {{2, 7}, {1, 2}}, s32[] 0)");
}

Test(lapack, trsm) {
  IN_TYPES(ALL_TYPES, "[2,2] {{2, 9}, {1, 4}}",
           "b = slice(a), slice={[0:1], [0:2]}\n"
           "ROOT x = $T[1,2] custom-call(a, b), @trsm;, "
           "backend_config={diag = 78 : ui8, side = 82 : ui8, trans_x = 84 : ui8, uplo = 76 : ui8}",
           "f64[1,2] {{1, 2}}");
}

#define SOLVE(shape, b, side, transpose)                                                           \
  "sides = f64" shape " constant(" b ")\nb = $T" shape " convert(sides)\n"                         \
  "ROOT x = $T" shape " custom-call(a, b), @trsm;, backend_config={diag = 78 : ui8, side = " side  \
  " : ui8, trans_x = " transpose " : ui8, uplo = 76 : ui8}"

Test(lapack, trsm_keeps_nans_and_zero_pivots) {
  const char *left = SOLVE("[2,1]", "{{0}, {1}}", "76", "78");
  IN_TYPES(REAL_TYPES, "[2,2] {{nan, 0}, {nan, 1}}", left, "f64[2,1] {{nan}, {nan}}");
  IN_TYPES(REAL_TYPES, "[2,2] {{0, 0}, {1, 1}}", left, "f64[2,1] {{nan}, {nan}}");
  IN_TYPES(REAL_TYPES, "[2,2] {{1, 0}, {inf, 1}}", left, "f64[2,1] {{0}, {nan}}");
  IN_TYPES(ALL_TYPES, "[2,2] {{1, nan}, {1, 2}}", left, "f64[2,1] {{0}, {0.5}}");
  IN_TYPES(REAL_TYPES, "[2,2] {{2, 9}, {0, 1}}", SOLVE("[1,2]", "{{4, nan}}", "82", "78"),
           "f64[1,2] {{nan, nan}}");
  IN_TYPES(REAL_TYPES, "[2,2] {{2, 9}, {1, 0}}", SOLVE("[1,2]", "{{4, 3}}", "82", "84"),
           "f64[1,2] {{2, inf}}");
}

Test(lapack, orgqr_keeps_nans) {
  IN_TYPES(REAL_TYPES, "[2,1] {{1}, {nan}}",
           "zero = $T[1] constant({0})\n"
           "q = $T[2,1] custom-call(a, zero), @$Q;\n"
           "ROOT below = slice(q), slice={[1:2], [0:1]}",
           "f64[1,1] {{nan}}");
}

Test(lapack, geqrf_and_orgqr) {
  IN_TYPES(ALL_TYPES, "[2,1] {{3}, {4}}",
           "r = ($T[2,1], $T[1]) custom-call(a), @geqrf;\n" PART("h", 0)
               PART("tau", 1) "q = $T[2,1] custom-call(h, tau), @$Q;\n"
                              "ROOT t = tuple(h, tau, q)",
           "(f64[2,1] {{-5}, {0.5}}, f64[1] {1.6}, f64[2,1] {{-0.6}, {-0.8}})");
}

Test(lapack, geqp3) {
  IN_TYPES(ALL_TYPES, "[2,2] {{1, 3}, {0, 4}}",
           "free = s32[2] constant({0, 0})\n"
           "ROOT r = ($T[2,2], s32[2], $T[2]) custom-call(a, free), @geqp3;",
           "(f64[2,2] {{-5, -0.6}, {0.5, -0.8}}, s32[2] {2, 1}, f64[2] {1.6, 0})");
}

Test(lapack, syevd_reads_one_triangle) {
  IN_TYPES(ALL_TYPES, "[2,2] {{2, nan}, {1, 2}}",
           "r = ($T[2,2], $R[2], s32[]) custom-call(a), @$E;, "
           "backend_config={mode = 86 : ui8, uplo = 76 : ui8}\n" PART("v", 0)
               PART("w", 1) "size = abs(v)\n"
                            "ROOT t = tuple(size, w)",
           "(f64[2,2] {{0.707107, 0.707107}, {0.707107, 0.707107}}, f64[2] {1, 3})");
}

#define SVD(routine, mode, u, v)                                                                   \
  "r = ($T[3,2], $R[2], $T" u ", $T" v ", s32[]) custom-call(a), @" routine ";, "                  \
  "backend_config={mode = " mode " : ui8}\n" PART("s", 1) PART("u", 2) PART("v", 3)                \
      PART("info", 4)
#define SVD_SIZES "left = abs(u)\nright = abs(v)\nROOT t = tuple(s, left, right)"

Test(lapack, singular_values) {
  const char *a = "[3,2] {{0, 3}, {0, 0}, {2, 0}}";
  const char *full =
      "(f64[2] {3, 2}, f64[3,3] {{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}, f64[2,2] {{0, 1}, {1, 0}})";
  IN_TYPES(ALL_TYPES, a, SVD("gesdd", "65", "[3,3]", "[2,2]") SVD_SIZES, full);
  IN_TYPES(ALL_TYPES, a, SVD("gesvd", "65", "[3,3]", "[2,2]") SVD_SIZES, full);
  IN_TYPES(ALL_TYPES, a, SVD("gesdd", "83", "[3,2]", "[2,2]") SVD_SIZES,
           "(f64[2] {3, 2}, f64[3,2] {{1, 0}, {0, 0}, {0, 1}}, f64[2,2] {{0, 1}, {1, 0}})");
  IN_TYPES(ALL_TYPES, a, SVD("gesdd", "78", "[3,3]", "[2,2]") "ROOT t = copy(s)", "f64[2] {3, 2}");
  IN_TYPES(ALL_TYPES, a, SVD("gesvd", "78", "[3,2]", "[2,2]") "ROOT t = copy(s)", "f64[2] {3, 2}");
}

/* Gives a v - v w, and the size of each element of v. */
#define EIGEN_RESIDUAL                                                                             \
  "wide = $C[2,2] convert(a)\n" PRODUCT("av", "wide",                                              \
                                        "v") "columns = $C[2,2] broadcast(w), dimensions={1}\n"    \
                                             "vw = multiply(v, columns)\n"                         \
                                             "residual = subtract(av, vw)\n"                       \
                                             "size = abs(v)\n"                                     \
                                             "ROOT t = tuple(residual, size)"
#define BOTH_SIDES "backend_config={compute_left = 86 : ui8, compute_right = 86 : ui8}\n"

Test(lapack, geev_gives_complex_vectors) {
  const char *a = "[2,2] {{1, -2}, {2, 1}}";
  const char *want =
      "(f64[2,2] {{0, 0}, {0, 0}}, f64[2,2] {{0.707107, 0.707107}, {0.707107, 0.707107}})";
  IN_TYPES(REAL_TYPES, a,
           "r = ($T[2], $T[2], $C[2,2], $C[2,2], s32[]) custom-call(a), @geev;, " BOTH_SIDES PART(
               "x", 0) PART("y", 1) PART("v", 3) "w = complex(x, y)\n" EIGEN_RESIDUAL,
           want);
  IN_TYPES(COMPLEX_TYPES, a,
           "r = ($T[2], $T[2,2], $T[2,2], s32[]) custom-call(a), @geev;, " BOTH_SIDES PART("w", 0)
               PART("v", 2) EIGEN_RESIDUAL,
           want);
}

#define SCHUR(values)                                                                              \
  "r = ($T[2,2], $T[2,2], " values ", s32[], s32[]) custom-call(a), @gees;, "                      \
  "backend_config={mode = 86 : ui8, sort = 78 : ui8}\n" PART("form", 0) PART("z", 1) PRODUCT(      \
      "zf", "z", "form") "back = dot(zf, z), lhs_contracting_dims={1}, rhs_contracting_dims={1}\n" \
                         "below = slice(form), slice={[1:2], [0:1]}\n"                             \
                         "ROOT t = tuple(back, below)"

Test(lapack, gees) {
  const char *a = "[2,2] {{1, 2}, {3, 4}}", *want = "(f64[2,2] {{1, 2}, {3, 4}}, f64[1,1] {{0}})";
  IN_TYPES(REAL_TYPES, a, SCHUR("$T[2], $T[2]"), want);
  IN_TYPES(COMPLEX_TYPES, a, SCHUR("$T[2]"), want);
}

Test(lapack, gehrd_and_sytrd) {
  const char *a = "[3,3] {{1, 3, 4}, {3, 2, 0}, {4, 0, 2}}";
  IN_TYPES(ALL_TYPES, a,
           "ROOT r = ($T[3,3], $T[2], s32[]) custom-call(a), @gehrd;, "
           "backend_config={high = 3 : i32, low = 1 : i32}",
           "(f64[3,3] {{1, -5, 0}, {-5, 2, 0}, {0.5, 0, 2}}, f64[2] {1.6, 0}, s32[] 0)");
  IN_TYPES(ALL_TYPES, a,
           "r = ($T[3,3], $R[3], $R[2], $T[2], s32[]) custom-call(a), @$D;, "
           "backend_config={uplo = 76 : ui8}\n" PART("d", 1) PART("e", 2) "ROOT t = tuple(d, e)",
           "(f64[3] {1, 2, 2}, f64[2] {-5, 0})");
}

Test(lapack, gtsv) {
  IN_TYPES(ALL_TYPES, "[2] {9, 1}",
           "upper = reverse(a), dimensions={0}\n"
           "middle = add(a, upper)\n"
           "sides = f64[2,1] constant({{12}, {21}})\n"
           "b = $T[2,1] convert(sides)\n"
           "r = ($T[2], $T[2], $T[2], $T[2,1], s32[]) custom-call(a, middle, upper, b), @gtsv;\n"
           "ROOT " PART("x", 3),
           "f64[2,1] {{1}, {2}}");
}

Test(lapack, iterations_never_see_nans_or_infinities) {
  const char *ops = SVD("gesdd", "83", "[3,2]", "[2,2]") "ROOT t = tuple(s, info)";
  IN_TYPES(ALL_TYPES, "[3,2] {{1, inf}, {2, 3}, {4, 5}}", ops, "(f64[2] {nan, nan}, s32[] -4)");
  IN_TYPES(ALL_TYPES, "[3,2] {{1, 2}, {2, 3}, {4, nan}}", ops, "(f64[2] {nan, nan}, s32[] -4)");
}

Test(lapack, empty_matrices) {
  IN_TYPES(ALL_TYPES, "[0,2] {}", "ROOT r = ($T[0,2], s32[0], s32[]) custom-call(a), @getrf;",
           "(f64[0,2] {}, s32[0] {}, s32[] 0)");
  IN_TYPES(ALL_TYPES, "[0,2] {}",
           "r = ($T[0,2], $R[0], $T[0,0], $T[2,2], s32[]) custom-call(a), @gesdd;, "
           "backend_config={mode = 65 : ui8}\nROOT " PART("v", 3),
           "f64[2,2] {{1, 0}, {0, 1}}");
  IN_TYPES(ALL_TYPES, "[0,2] {}",
           "free = s32[2] constant({0, 0})\n"
           "r = ($T[0,2], s32[2], $T[0]) custom-call(a, free), @geqp3;\nROOT " PART("order", 1),
           "s32[2] {1, 2}");
}

enum { MEBIBYTE = 1 << 20 };

static void fill_a_deep_frame(void *sum) {
  volatile char frame[3 * MEBIBYTE];
  for (size_t i = 0; i < sizeof frame; i += 1024) frame[i] = 1;
  for (size_t i = 0; i < sizeof frame; i += 1024) *(int *)sum += frame[i];
}

/* With OpenBLAS, the factorization alone needs more than the thread has. */
static void *work_on_a_small_stack(void *sum) {
  IN_TYPES(ALL_TYPES, "[] 2",
           "twos = $T[200,200] broadcast(a), dimensions={}\n"
           "r = ($T[200,200], s32[200], s32[]) custom-call(twos), @getrf;\nROOT " PART("info", 2),
           "s32[] 2");
  trap attempt;
  TRY (attempt) call_on_large_stack(fill_a_deep_frame, sum);
  return trap_end(&attempt);
}

Test(lapack, a_mebibyte_of_stack_is_enough) {
  pthread_attr_t small;
  pthread_t thread;
  int sum = 0;
  void *error;
  cr_assert(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, MEBIBYTE));
  cr_assert(!pthread_create(&thread, &small, work_on_a_small_stack, &sum));
  cr_assert(!pthread_join(thread, &error) && !pthread_attr_destroy(&small));
  OK(error);
  cr_assert_eq(sum, 3 * 1024);
}

#define WIDE "a = f32[1,2] constant({{1, 2}})\n"

Test(lapack, ill_formed_calls_are_errors) {
  REFUSED(WIDE "ROOT r = f32[1,2] custom-call(a), custom_call_target=\"lapack_sgetrf_ffi\"",
          "1 operand(s) and 3 result(s)");
  REFUSED(WIDE
          "ROOT r = (f32[1,2], f32[2]) custom-call(a), custom_call_target=\"lapack_sgeqrf_ffi\"",
          "result 1 of lapack_sgeqrf_ffi must be f32[1], not f32[2]");
  REFUSED(WIDE
          "ROOT r = (f32[1,2], f32[1]) custom-call(a), custom_call_target=\"lapack_dgeqrf_ffi\"",
          "operand 0 of lapack_dgeqrf_ffi must be f64[1,2]");
  REFUSED(WIDE "ROOT r = f32[1,2] custom-call(a, a), custom_call_target=\"lapack_sorgqr_ffi\"",
          "operand 1 of lapack_sorgqr_ffi must have rank 1");
  REFUSED(WIDE "ROOT r = (f32[1,2], s32[]) custom-call(a), "
               "custom_call_target=\"lapack_spotrf_ffi\", backend_config={uplo = 1 : ui8}",
          "option `uplo`");
  RUN_FAILS(WIDE "t = f32[1] constant({1})\nROOT r = f32[1,2] custom-call(a, t), "
                 "custom_call_target=\"lapack_sorgqr_ffi\"",
            "cannot make 2 orthonormal columns");
}
