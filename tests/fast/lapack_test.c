/* LAPACK's targets are planned at sizes that vary, and that may disagree. */
#include "tests/fast/agreement.h"

#include <string.h>

/* `a` is four times the identity, so that factors and solutions are exact. */
static const char *program(const char *result, const char *operands, const char *routine,
                           const char *options) {
  return FORMAT("ENTRY e {\n"
                "  p = s8[<=2,<=3,<=3] parameter(0) q = s8[<=2,<=3,<=2] parameter(1)\n"
                "  any = f64[<=2,<=3,<=3] convert(p) b = f64[<=2,<=3,<=2] convert(q)\n"
                "  zeros = f64[<=2,<=3,<=3] subtract(any, any)\n"
                "  diagonal = f64[3,3] constant({{4,0,0},{0,4,0},{0,0,4}})\n"
                "  diagonals = f64[2,3,3] broadcast(diagonal), dimensions={1,2}\n"
                "  a = f64[<=2,<=3,<=3] add(zeros, diagonals)\n"
                "  ROOT r = %s custom-call(%s), custom_call_target=\"lapack_d%s_ffi\", "
                "backend_config={%s}\n}",
                result, operands, routine, options);
}

static void expect_kernel(uint64_t *seed, const char *kind, const char *text) {
  const char *kinds = expect_agreement(seed, text, 60);
  cr_expect(strstr(kinds, kind) && !strstr(kinds, "reference"), "%s\nran %s", text, kinds);
}

TRAPPED_TEST(lapack, sizes_are_tied_as_in_the_reference) {
  expect_kernel(seed, "cholesky",
                program("(f64[<=2,<=3,<=3], s32[<=2])", "a", "potrf", "uplo = 76"));
  expect_kernel(seed, "lu",
                program("(f64[<=2,<=3,<=3], s32[<=2,<=3], s32[<=2])", "a", "getrf", ""));
  expect_kernel(
      seed, "solve",
      program("f64[<=2,<=3,<=2]", "a, b", "trsm", "side = 76, uplo = 85, diag = 78, trans_x = 78"));
  expect_kernel(seed, "lapack", program("(f64[<=2,<=3,<=2], f64[<=2,<=2])", "b", "geqrf", ""));
  expect_kernel(seed, "lapack",
                program("(f64[<=2,<=3,<=3], f64[<=2,<=3], f64[<=2,<=2], f64[<=2,<=2], s32[<=2])",
                        "any", "sytrd", "uplo = 76"));
}

TRAPPED_TEST(lapack, a_result_is_held_to_its_bound) {
  expect_agreement(seed, program("(f64[<=2,<=3,<=3], f64[<=2,<=1])", "any", "geqrf", ""), 60);
}

TRAPPED_TEST(lapack, a_strict_run_refuses_a_matrix_that_is_not_square) {
  hlo_module *module = module_of("ENTRY e { a = f32[<=3,<=3] parameter(0) ROOT r = (f32[<=3,<=3], "
                                 "s32[]) custom-call(a), custom_call_target=\"lapack_spotrf_ffi\", "
                                 "backend_config={uplo = 76} }");
  hlo_executable *executable;
  OK(hlo_compile(module, &(hlo_compile_options){sizeof(hlo_compile_options), .strict = true},
                 &executable));
  hlo_literal *wide = literal_of("f32[1,2] {{4, 1}}"), *result;
  FAILS(hlo_run(executable, &wide, 1, NULL, &result),
        "sizes 1 and 2 must be equal in a strict run");
  hlo_literal_release(wide);
  hlo_executable_release(executable);
  hlo_module_release(module);
}
