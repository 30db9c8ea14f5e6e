/* Products, transforms and matrix routines. Expected values are XLA's, or worked by hand. */
#include "tests/reference/checks.h"

#include <math.h>

Test(algebra, batch_norm) {
  GIVES("x = f32[2,2,2] constant({{{1, 2}, {3, 5}}, {{-1, 4}, {8, 0}}})\n"
        "s = f32[2] constant({2, 0.5})\n"
        "o = f32[2] constant({1, -1})\n"
        "ROOT r = (f32[2,2,2], f32[2], f32[2]) batch-norm-training(x, s, o), epsilon=0.001, "
        "feature_index=1",
        "(f32[2,2,2] {{{0.44538516, 1.5546148}, {-1.1714885, -0.82851148}}, {{-1.7730742, "
        "3.7730742}, {-0.31404603, -1.685954}}}, f32[2] {1.5, 4}, f32[2] {3.25, 8.5})",
        1e-5);
  GIVES("x = f32[2,2,2] constant({{{1, 2}, {3, 5}}, {{-1, 4}, {8, 0}}})\n"
        "s = f32[2] constant({2, 0.5})\n"
        "o = f32[2] constant({1, -1})\n"
        "ROOT r = f32[2,2,2] batch-norm-inference(x, s, o, o, s), epsilon=0.001, "
        "feature_index=2",
        "f32[2,2,2] {{{1, 1.1192023}, {3.8277202, 3.2384045}}, {{-1.8277202, 2.5320039}, "
        "{10.89702, -0.29359925}}}",
        1e-5);
  GIVES("x = f32[2,2,2] constant({{{1, 2}, {3, 5}}, {{-1, 4}, {8, 0}}})\n"
        "s = f32[2] constant({2, 0.5})\n"
        "o = f32[2] constant({1, -1})\n"
        "g = f32[2,2,2] multiply(x, x)\n"
        "ROOT r = (f32[2,2,2], f32[2], f32[2]) batch-norm-grad(x, s, o, s, g), epsilon=0.001, "
        "feature_index=0",
        "(f32[2,2,2] {{{-12.371276, -29.680286}, {-44.161579, -64.640999}}, {{-13.598214, "
        "-1159.1871}, {-2050.2278, -245.54158}}}, f32[2] {86.245468, 926.79779}, f32[2] {39, "
        "81})",
        1e-5);
}

Test(algebra, convolution_groups) {
  GIVES("a = f32[12] iota(), iota_dimension=0\n"
        "x = f32[1,4,3] reshape(a)\n"
        "b = f32[16] iota(), iota_dimension=0\n"
        "k = f32[4,2,2] reshape(b)\n"
        "ROOT y = f32[1,4,2] convolution(x, k), window={size=2}, dim_labels=bf0_oi0->bf0, "
        "feature_group_count=2",
        "f32[1,4,2] {{{19, 25}, {51, 73}, {311, 349}, {439, 493}}}", 0);
  GIVES("a = f32[24] iota(), iota_dimension=0\n"
        "x = f32[4,2,3] reshape(a)\n"
        "b = f32[8] iota(), iota_dimension=0\n"
        "k = f32[2,2,2] reshape(b)\n"
        "ROOT y = f32[2,2,2] convolution(x, k), window={size=2}, dim_labels=bf0_oi0->bf0, "
        "batch_group_count=2",
        "f32[2,2,2] {{{19, 25}, {315, 337}}, {{55, 61}, {447, 469}}}", 0);
}

Test(algebra, convolution_windows) {
  GIVES("a = s32[5] iota(), iota_dimension=0\n"
        "x = s32[1,5,1] reshape(a)\n"
        "b = s32[3] iota(), iota_dimension=0\n"
        "k = s32[3,1,1] reshape(b)\n"
        "ROOT y = s32[1,5,1] convolution(x, k), "
        "window={size=3 stride=2 pad=2_-1 lhs_dilate=3 rhs_dilate=2 rhs_reversal=1}, "
        "dim_labels=b0f_0io->b0f",
        "s32[1,5,1] {{{0}, {0}, {0}, {2}, {4}}}", 0);
  GIVES("a = s32[4] iota(), iota_dimension=0\n"
        "x = s32[1,4,1] reshape(a)\n"
        "b = s32[3] iota(), iota_dimension=0\n"
        "k = s32[3,1,1] reshape(b)\n"
        "ROOT y = s32[1,9,1] convolution(x, k), "
        "window={size=3 pad=3_3 lhs_dilate=2 rhs_dilate=2}, dim_labels=b0f_0io->b0f",
        "s32[1,9,1] {{{0}, {2}, {0}, {5}, {0}, {8}, {0}, {3}, {0}}}", 0);
}

Test(algebra, dots) {
  GIVES("x = s8[2,2] constant({{100, -100}, {127, 127}})\n"
        "ROOT y = s32[2,2] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={1}",
        "s32[2,2] {{-2700, 28829}, {-22700, 3429}}", 0);
  GIVES("a = c64[2,2] constant({{(2, 1), (1, -1)}, {(3, 2), (1, 4)}})\n"
        "b = c64[2,2] constant({{(1, 0), (2, 1)}, {(0, 3), (4, -1)}})\n"
        "ROOT y = c64[2] dot(a, b), lhs_batch_dims={1}, lhs_contracting_dims={0}, "
        "rhs_batch_dims={0}, rhs_contracting_dims={1}",
        "c64[2] {(6, 8), (11, 18)}", 0);
}

Test(algebra, fft_of_awkward_lengths) {
  GIVES("x = c64[3] constant({(1, 2), (-1, 0), (4, 1)})\n"
        "a = c64[3] fft(x), fft_type=FFT, fft_length={3}\n"
        "b = c64[3] fft(x), fft_type=IFFT, fft_length={3}\n"
        "c = f32[5] fft(x), fft_type=IRFFT, fft_length={5}\n"
        "d = f32[4] fft(x), fft_type=IRFFT, fft_length={4}\n"
        "ROOT t = tuple(a, b, c, d)",
        "(c64[3] {(4, 3), (-1.3660254, 5.8301268), (0.36602539, -2.8301268)}, "
        "c64[3] {(1.3333334, 1), (0.12200847, -0.94337559), (-0.45534182, 1.9433756)}, "
        "f32[5] {1.4, -1.4531481, 1.3984566, 0.63761139, -0.98291987}, f32[4] {0.75, -0.75, "
        "1.75, -0.75})",
        1e-6);
  GIVES("x = f32[2,5] constant({{1, 2, 0, 7, 3}, {-4, 1, 1, 2, 9}})\n"
        "a = c64[2,3] fft(x), fft_type=RFFT, fft_length={2,5}\n"
        "b = f32[2,4] fft(a), fft_type=IRFFT, fft_length={2,4}\n"
        "ROOT t = tuple(a, b)",
        "(c64[2,3] {{(22, 0), (-6.454915, 13.261791), (-12.045085, -2.3183851)}, {(4, 0), "
        "(0.21884727, -3.1306844), (10.281154, -9.8208361)}}, f32[2,4] {{1.4704916, "
        "0.93771458, 4.5885258, 6.0032682}, {-2.2092204, 0.94266129, 1.1276608, 9.1388988}})",
        1e-5);
}

Test(algebra, cholesky) {
  GIVES("x = f32[2,2,2] constant({{{4, 99}, {2, 5}}, {{1, 2}, {2, 1}}})\n"
        "ROOT y = f32[2,2,2] cholesky(x), lower=true",
        "f32[2,2,2] {{{2, 0}, {1, 2}}, {{nan, nan}, {nan, nan}}}", 1e-6);
  GIVES("x = c64[2,2] constant({{(4, 0), (2, 2)}, {(9, 9), (6, 0)}})\n"
        "ROOT y = c64[2,2] cholesky(x)",
        "c64[2,2] {{(2, 0), (1, 1)}, {(0, 0), (2, 0)}}", 1e-6);
}

Test(algebra, triangular_solve) {
  GIVES("a = c64[2,2] constant({{(2, 1), (1, -1)}, {(3, 2), (1, 4)}})\n"
        "b = c64[2,2] constant({{(1, 0), (2, 1)}, {(0, 3), (4, -1)}})\n"
        "p = c64[2,2] triangular-solve(a, b), left_side=true, lower=true, transpose_a=ADJOINT\n"
        "q = c64[2,2] triangular-solve(a, b), transpose_a=NO_TRANSPOSE\n"
        "r = c64[2,2] triangular-solve(a, b), lower=true, unit_diagonal=true, "
        "transpose_a=TRANSPOSE\n"
        "ROOT t = tuple(p, q, r)",
        "(c64[2,2] {{(1.4941176, -0.22352944), (-0.3294118, -0.51764709)}, {(-0.70588237, "
        "0.17647059), (0.47058824, 0.88235295)}}, c64[2,2] {{(0.40000001, -0.2), (0.48235297, "
        "-0.32941175)}, {(0.60000002, 1.2), (-0.24705885, -0.61176467)}}, c64[2,2] {{(1, 0), "
        "(-1, -1)}, {(0, 3), (10, -10)}})",
        1e-6);
}

Test(algebra, sums_are_rounded_once) {
  GIVES(REDUCER("sum", "bf16",
                "add") "ENTRY main {\n"
                       "one = bf16[] constant(1)\n"
                       "zero = bf16[] constant(0)\n"
                       "x = bf16[1000] broadcast(one), dimensions={}\n"
                       "s = reduce(x, zero), dimensions={0}, to_apply=sum\n"
                       "d = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}\n"
                       "ROOT t = tuple(s, d)\n"
                       "}",
        "(bf16[] 1000, bf16[] 1000)", 0);
}

Test(algebra, ragged_dot) {
  GIVES("x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "w = s32[2,2,1] constant({{{1}, {0}}, {{0}, {10}}})\n"
        "g = s32[2] constant({1, 1})\n"
        "ROOT y = ragged-dot(x, w, g), lhs_contracting_dims={1}, rhs_contracting_dims={1}, "
        "lhs_ragged_dims={0}, rhs_group_dims={0}",
        "s32[3,1] {{1}, {40}, {0}}", 0);
  GIVES("x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "w = s32[3] constant({1, 10, 100})\n"
        "g = s32[3] constant({2, 0, 9})\n"
        "ROOT y = ragged-dot(x, w, g), lhs_contracting_dims={0}, rhs_contracting_dims={0}, "
        "lhs_ragged_dims={0}",
        "s32[3,2] {{31, 42}, {0, 0}, {500, 600}}", 0);
  GIVES("x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "g = s32[2] constant({2, 1})\n"
        "ROOT y = ragged-dot(x, x, g), lhs_batch_dims={0}, rhs_batch_dims={0}, "
        "lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0}",
        "s32[3] {5, 25, 61}", 0);
  GIVES("x = s32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})\n"
        "g = s32[3,2] constant({{2, 0}, {1, 1}, {0, 2}})\n"
        "ROOT y = ragged-dot(x, x, g), lhs_batch_dims={0}, rhs_batch_dims={0}, "
        "lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={1}",
        "s32[2,3] {{5, 9, 0}, {0, 16, 61}}", 0);
}

/* The values are those of jax.lax.ragged_dot_general. */
Test(algebra, ragged_dot_with_more_dimensions) {
  GIVES("x = s32[2,3,1] constant({{{1}, {2}, {3}}, {{4}, {5}, {6}}})\n"
        "w = s32[2,1,1] constant({{{1}}, {{10}}})\n"
        "g = s32[2,2] constant({{2, 1}, {0, 2}})\n"
        "ROOT y = ragged-dot(x, w, g), lhs_contracting_dims={2}, rhs_contracting_dims={1}, "
        "lhs_ragged_dims={1}, rhs_group_dims={0}",
        "s32[2,3,1] {{{1}, {2}, {30}}, {{40}, {50}, {0}}}", 0);
  GIVES("x = s32[3,2,1] constant({{{1}, {2}}, {{3}, {4}}, {{5}, {6}}})\n"
        "w = s32[1,1,2] constant({{{1, 10}}})\n"
        "g = s32[2] constant({1, 1})\n"
        "ROOT y = ragged-dot(x, w, g), lhs_contracting_dims={2}, rhs_contracting_dims={0}, "
        "lhs_ragged_dims={0}, rhs_group_dims={2}",
        "s32[3,2,1] {{{1}, {2}}, {{30}, {40}}, {{0}, {0}}}", 0);
  GIVES("x = s32[1,2,3] constant({{{1, 2, 3}, {4, 5, 6}}})\n"
        "w = s32[2,3,1] constant({{{1}, {10}, {100}}, {{1000}, {10000}, {100000}}})\n"
        "g = s32[2,2] constant({{2, 1}, {0, 2}})\n"
        "ROOT y = ragged-dot(x, w, g), lhs_contracting_dims={1,2}, rhs_contracting_dims={0,1}, "
        "lhs_ragged_dims={2}, rhs_group_dims={}",
        "s32[2,1,1] {{{21}}, {{54300}}}", 0);
}

Test(algebra, scaled_dot) {
  GIVES("x = f8e4m3fn[1,4] constant({{1, 2, 3, 4}})\n"
        "w = bf16[4,1] constant({{1}, {1}, {1}, {1}})\n"
        "s = f8e8m0fnu[1,2] constant({{2, 8}})\n"
        "one = bf16[] constant(1)\n"
        "ROOT y = f32[1,1] scaled-dot(x, w, s, one), lhs_contracting_dims={1}, "
        "rhs_contracting_dims={0}",
        "f32[1,1] {{62}}", 0);
}

Test(algebra, a_long_prime_fft_is_quick_and_accurate) {
  /* The transform of 0, 1 ... n - 1 is (-n / 2, n / 2 * cot(pi k / n)) for k > 0. */
  enum { N = 30011 };
  hlo_literal *result;
  OK(run_text("x = c128[30011] iota(), iota_dimension=0\n"
              "ROOT y = fft(x), fft_type=FFT, fft_length={30011}",
              NULL, NULL, &result));
  const double *parts = hlo_literal_data(result);
  for (int k = 1; k < N / 2; k++) {
    cr_assert_float_eq(parts[2 * k], -N / 2.0, 1e-5);
    cr_assert_float_eq(parts[2 * k + 1], N / 2.0 / tan(M_PI * k / N), 1e-5);
  }
  hlo_literal_release(result);
}
