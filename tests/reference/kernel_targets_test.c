/* The targets of JAX's own kernels and XLA's factorizations. Values are scipy's, or worked by hand.
 */
#include "tests/reference/checks.h"

#define TARGET(name) ", custom_call_target=\"" name "\"\n"

Test(targets, gamma_functions) {
  GIVES("x = f64[6] constant({0.5, -1.5, 100, 0, -0.0, -1})\n"
        "l = f64[6] custom-call(x)" TARGET("cpu_lgamma_ffi") "d = f64[6] custom-call(x)" TARGET(
            "cpu_digamma_ffi") "ROOT t = tuple(l, d)",
        "(f64[6] {0.5723649429247, 0.8600470153764810, 359.1342053695754, inf, inf, inf}, "
        "f64[6] {-1.9635100260214235, 0.7031566406452432, 4.600161852738087, -inf, inf, nan})",
        1e-13);
  REFUSED("x = s32[] constant(1)\nROOT l = s32[] custom-call(x)" TARGET("cpu_lgamma_ffi"),
          "floats");
}

#define SPARSE(starts, columns)                                                                    \
  "v = f32[3] constant({3, 1, 4})\n"                                                               \
  "s = s32[4] constant(" starts ")\n"                                                              \
  "c = s32[3] constant(" columns ")\n"                                                             \
  "m = f32[2,2] constant({{1, 2}, {10, 20}})\n"                                                    \
  "ROOT r = f32[3,2] custom-call(v, s, c, m)" TARGET("cpu_csr_sparse_dense_ffi")

Test(targets, sparse_product_checks_its_indices) {
  GIVES(SPARSE("{0, 2, 2, 3}", "{0, 1, 1}"), "f32[3,2] {{13, 26}, {0, 0}, {40, 80}}", 0);
  RUN_FAILS(SPARSE("{0, 2, 2, 3}", "{0, 2, 1}"), "the column 2");
  RUN_FAILS(SPARSE("{0, 2, 2, 4}", "{0, 1, 1}"), "a row's end 4");
  RUN_FAILS(SPARSE("{0, 2, 1, 3}", "{0, 1, 1}"), "a row's start 2");
}

#define TRIDIAGONAL(middle, sides)                                                                 \
  "l = f32[3] constant({9, 1, 1})\n"                                                               \
  "d = f32[3] constant(" middle ")\n"                                                              \
  "u = f32[3] constant({1, 1, 9})\n"                                                               \
  "b = f32[3,1] constant(" sides ")\n"                                                             \
  "x = f32[3,1] custom-call(l, d, u, b)" TARGET("tridiagonal_solve_perturbed_ffi")

Test(targets, a_singular_tridiagonal_system_gives_its_null_vector) {
  GIVES(TRIDIAGONAL("{0, 1, 2}", "{{2}, {6}, {8}}"), "f32[3,1] {{1}, {2}, {3}}", 1e-6);
  GIVES(TRIDIAGONAL("{1, 2, 1}",
                    "{{1}, {0}, {0}}") "first = f32[1,1] slice(x), slice={[0:1], [0:1]}\n"
                                       "one = f32[] reshape(first)\n"
                                       "scale = f32[3,1] broadcast(one), dimensions={}\n"
                                       "ROOT r = divide(x, scale)",
        "f32[3,1] {{1}, {-1}, {1}}", 1e-5);
}

#define FACTORED                                                                                   \
  "a = f32[2,2] constant({{3, 1}, {4, 2}})\n"                                                      \
  "p = (f32[2,2], f32[2]) custom-call(a)" TARGET("Qr") "h = get-tuple-element(p), index=0\n"       \
                                                       "tau = get-tuple-element(p), index=1\n"

Test(targets, qr_and_products_with_q) {
  GIVES(FACTORED
        "q = f32[2,2] custom-call(h, tau)" TARGET("ProductOfElementaryHouseholderReflectors"),
        "f32[2,2] {{-0.6, -0.8}, {-0.8, 0.6}}", 1e-6);
  GIVES(
      FACTORED
      "r = f32[2,2] custom-call(h, tau, a), backend_config={left = true, transpose = true}" TARGET(
          "lapack_sormqr_ffi"),
      "f32[2,2] {{-5, -2.2}, {0, 0.4}}", 1e-6);
  GIVES(FACTORED "c = f32[1,2] constant({{1, 2}})\n"
                 "r = f32[1,2] custom-call(h, tau, c), backend_config={left = false, transpose = "
                 "false}" TARGET("lapack_sormqr_ffi"),
        "f32[1,2] {{-2.2, 0.4}}", 1e-6);
}

Test(targets, eigh_reads_the_triangle_that_its_config_names) {
  GIVES(
      "a = f32[2,2] constant({{2, 3}, {1, 2}})\n"
      "l = (f32[2,2], f32[2]) custom-call(a), backend_config=\"1,1,100,1e-6\"" TARGET(
          "Eigh") "u = (f32[2,2], f32[2]) custom-call(a), backend_config=\"0,1,100,1e-6\"" TARGET("Eigh") "v = get-tuple-element(l), index=1\n"
                                                                                                          "w = get-tuple-element(u), index=1\n"
                                                                                                          "ROOT t = tuple(v, w)",
      "(f32[2] {1, 3}, f32[2] {-1, 5})", 1e-6);
}

Test(targets, max_pool_gradient_pads_for_the_actual_size) {
  hlo_module *module =
      module_of("ge {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = compare(a, b), "
                "direction=GE\n}\n" REDUCER(
                    "sum", "f32", "add") "ENTRY e {\n x = f32[<=5] parameter(0)\n g = f32[<=3] "
                                         "parameter(1)\n z = f32[] constant(0)\n"
                                         " r = f32[<=5] custom-call(x, g, z), window={size=3 "
                                         "stride=2}, called_computations={ge, sum}" TARGET(
                                             "DynamicSelectAndScatterSamePadding") "}");
  EXPECT_RUN(module, ARGS("f32[4] {1, 2, 3, 0}", "f32[2] {10, 20}"), "f32[4] {0, 0, 30, 0}", 0);
  EXPECT_RUN(module, ARGS("f32[3] {1, 2, 3}", "f32[2] {10, 20}"), "f32[3] {0, 10, 20}", 0);
  hlo_module_release(module);
}

Test(targets, a_dynamic_root_must_be_the_one_device) {
  GIVES("x = f32[2] constant({1, 2})\nroot = s32[1] constant({0})\n"
        "r = collective-broadcast(x, root), replica_groups={{0}}, has_dynamic_root=true",
        "f32[2] {1, 2}", 0);
  RUN_FAILS("x = f32[2] constant({1, 2})\nroot = s32[1] constant({1})\n"
            "r = collective-broadcast(x, root), replica_groups={{0}}, has_dynamic_root=true",
            "the root 1");
}
