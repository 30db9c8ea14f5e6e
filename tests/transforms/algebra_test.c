#include "tests/transforms/laws.h"

LAWS(algebra, dot,
     {"matrices", "x = f64[<=2,<=3] parameter(0); y = f64[<=3,<=4] parameter(1); r = dot(x, y), "
                  "lhs_contracting_dims={1}, rhs_contracting_dims={0}"},
     {"general", "x = c128[<=2,2,<=3,4] parameter(0); y = c128[4,3,<=2,<=3] parameter(1);"
                 "r = dot(x, y), lhs_batch_dims={2}, rhs_batch_dims={3}, "
                 "lhs_contracting_dims={0,3}, rhs_contracting_dims={2,0}"},
     {"outer", "x = f64[<=2] parameter(0); r = dot(x, x)"})

#define RAGGED(left, right, sizes, dims)                                                           \
  {                                                                                                \
    dims, "x = f64[" left "] parameter(0); y = f64[" right "] parameter(1); s = s32[" sizes        \
          "] parameter(2); r = ragged-dot(x, y, s), " dims                                         \
  }

LAWS(algebra, other_dots,
     RAGGED("<=5,<=2", "<=3,<=2,2", "<=3",
            "lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0}, "
            "rhs_group_dims={0}"),
     RAGGED("<=2,2,<=4", "2,4,3", "<=2,2",
            "lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={2}, "
            "rhs_contracting_dims={1}, lhs_ragged_dims={2}"),
     RAGGED("3,2", "3,2", "2",
            "lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={1}, "
            "rhs_contracting_dims={1}, lhs_ragged_dims={0}"),
     {"scaled-dot",
      "x = f64[<=2,4] parameter(0); y = f64[4,<=3] parameter(1); s = f64[<=2,2] parameter(2); t = "
      "f64[] parameter(3);"
      "r = scaled-dot(x, y, s, t), lhs_contracting_dims={1}, rhs_contracting_dims={0}"})

#define CONV(input, kernel, attributes)                                                            \
  {                                                                                                \
    attributes, "x = f64[" input "] parameter(0); k = f64[" kernel                                 \
                "] parameter(1); r = convolution(x, k), " attributes                               \
  }

LAWS(algebra, convolution,
     CONV("<=2,<=5,<=2", "3,<=2,<=3", "window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f"),
     CONV("2,<=7,1", "2,1,2",
          "window={size=2 stride=3 pad=-1_2 rhs_dilate=2 rhs_reversal=1}, dim_labels=b0f_0io->f0b"),
     CONV("1,2,<=4,<=3", "2,2,2,3",
          "window={size=2x3 stride=2x1 pad=0_-1x2_1 lhs_dilate=2x3}, dim_labels=bf01_oi01->b01f"),
     {"a dynamic kernel",
      "x = f64[1,5,1] parameter(0); k = f64[<=3,1,2] parameter(1); n = s32[] constant(2); c = "
      "set-dimension-size(x, n), dimensions={1};"
      "r = convolution(c, k), window={size=3 pad=1_0 rhs_reversal=1}, dim_labels=b0f_0io->b0f"},
     {"SAME", "x = f64[<=2,<=5,2] parameter(0); k = f64[3,2,1] parameter(1); r = f64[<=2,<=3,1] "
              "custom-call(x, k), window={size=3 stride=2},"
              " dim_labels=b0f_0io->b0f, custom_call_target=\"DynamicConvolutionForward\", "
              "padding_type=PADDING_SAME"})

LAWS(algebra, grouped_convolution,
     CONV("<=2,<=4,<=4", "2,2,<=6",
          "window={size=2 stride=2}, dim_labels=b0f_0io->b0f, feature_group_count=2"),
     CONV("<=4,<=3,<=3", "6,2,<=3",
          "window={size=2 pad=1_0}, dim_labels=b0f_o0i->fb0, batch_group_count=2"))

#define FFT(input, type, length)                                                                   \
  { type length, "x = " input " parameter(0); r = fft(x), fft_type=" type ", fft_length=" length }

LAWS(algebra, fft, FFT("c128[<=2,<=3]", "FFT", "{3}"), FFT("c128[2,3]", "IFFT", "{2,3}"),
     FFT("f64[<=2,4]", "RFFT", "{4}"), FFT("f64[2,5]", "RFFT", "{2,5}"),
     FFT("c128[<=2,3]", "IRFFT", "{4}"), FFT("c128[3,3]", "IRFFT", "{3,5}"))

/* `a` is a parameter with 5 added along its diagonal, so that it is far from singular. */
#define MATRIX(type, dims)                                                                         \
  "x = " type "[" dims "] parameter(0); i = s32[2,3,3] iota(), iota_dimension=1; j = s32[2,3,3] "  \
  "iota(), iota_dimension=2;"                                                                      \
  "e = compare(i, j), direction=EQ; d = " type                                                     \
  "[2,3,3] convert(e); five = f64[] constant(5); c = " type "[] convert(five);"                    \
  "w = " type "[2,3,3] broadcast(c), dimensions={}; s = multiply(d, w); a = add(x, s);"
#define SOLVE(type, b, options)                                                                    \
  {                                                                                                \
    options, MATRIX(type, "<=2,<=3,<=3") "b = " type "[" b                                         \
                                         "] parameter(1); r = triangular-solve(a, b), " options    \
  }

LAWS(algebra, triangular, {"cholesky", MATRIX("f64", "<=2,<=3,<=3") "r = cholesky(a), lower=true"},
     {"upper cholesky", MATRIX("c128", "2,3,3") "r = cholesky(a), lower=false"},
     SOLVE("f64", "<=2,<=3,<=2", "left_side=true, lower=true"),
     SOLVE("f64", "2,2,<=3", "unit_diagonal=true, transpose_a=TRANSPOSE"),
     SOLVE("c128", "2,3,2", "left_side=true, lower=true, unit_diagonal=true, transpose_a=ADJOINT"),
     SOLVE("c128", "2,2,3", "transpose_a=ADJOINT"))

#define LAPACK(routine, options)                                                                   \
  "custom_call_target=\"lapack_" routine "_ffi\", backend_config={" options "}"

static void expect_laws_with_lapack(const law_case *cases, size_t count) {
  hlo_module *module = module_around(cases[0].entry, NULL);
  hlo_executable *executable;
  hlo_error *no_lapack = hlo_compile(module, NULL, &executable);
  hlo_executable_release(executable);
  hlo_module_release(module);
  hlo_code code = hlo_error_code(no_lapack);
  hlo_error_free(no_lapack);
  if (code == HLO_UNSUPPORTED) cr_skip_test("LAPACK is not installed");
  expect_laws(cases, count);
}

Test(algebra, lapack) {
  const law_case cases[] = {
      {"potrf", MATRIX("f64", "<=2,3,3") "r = (f64[<=2,3,3], s32[<=2]) custom-call(a), " LAPACK(
                    "dpotrf", "uplo = 76 : ui8")},
      {"upper potrf", MATRIX("c128", "2,3,3") "r = (c128[2,3,3], s32[2]) custom-call(a), " LAPACK(
                          "zpotrf", "uplo = 85 : ui8")},
      {"trsm",
       MATRIX("c128", "2,3,3") "b = c128[2,2,3] parameter(1); r = c128[2,2,3] custom-call(a, "
                               "b), " LAPACK("ztrsm", "diag = 78 : ui8, side = 82 : ui8, trans_x = "
                                                      "67 : ui8, uplo = 76 : ui8")},
      {"getrf",
       MATRIX("f64", "<=2,3,3") "v = reverse(a), dimensions={1}; r = (f64[<=2,3,3], s32[<=2,3], "
                                "s32[<=2]) custom-call(v), " LAPACK("dgetrf", "")},
      {"getrf of a wide matrix",
       "a = f64[<=2,<=3] parameter(0); r = (f64[<=2,<=3], s32[<=2], s32[]) custom-call(a), " LAPACK(
           "dgetrf", "")},
      {"getrf of a tall matrix", "a = c128[2,<=4,<=2] parameter(0); r = (c128[2,<=4,<=2], "
                                 "s32[2,<=2], s32[2]) custom-call(a), " LAPACK("zgetrf", "")},
      {"heevd",
       "a = c128[<=2,3,3] parameter(0); t = (c128[<=2,3,3], f64[<=2,3], s32[<=2]) "
       "custom-call(a), " LAPACK(
           "zheevd", "mode = 86 : ui8, uplo = 76 : ui8") "; v = get-tuple-element(t), index=0; w = "
                                                         "get-tuple-element(t), index=1; m = "
                                                         "abs(v); r = tuple(m, w)"}};
  expect_laws_with_lapack(cases, sizeof cases / sizeof *cases);
}

#define PART(name, index) "; " name " = get-tuple-element(t), index=" #index
#define FACTORED(type, dims, scales, routine)                                                      \
  "a = " type "[" dims "] parameter(0); t = (" type "[" dims "], " type "[" scales                 \
  "]) custom-call(a), " LAPACK(routine, "") PART("h", 0) PART("s", 1)

Test(algebra, qr) {
  const law_case cases[] = {
      {"tall",
       FACTORED(
           "f64", "<=2,4,3", "<=2,3",
           "dgeqrf") "; q = f64[<=2,4,3] custom-call(h, s), " LAPACK("dorgqr",
                                                                     "") "; r = tuple(h, s, q)"},
      {"wide", FACTORED("c128", "2,3", "2", "zgeqrf") "; r = tuple(h, s)"},
      {"of any size", FACTORED("f64", "<=3,<=3", "<=3", "dgeqrf") "; r = tuple(h, s)"},
      {"complete",
       FACTORED("c128", "3,2", "2",
                "zgeqrf") "; z = c128[] constant((0, 0)); p = pad(h, z), padding=0_0x0_1;"
                          "r = c128[3,3] custom-call(p, s), " LAPACK("zungqr", "")},
      {"any reflectors", "h = f64[4,3] parameter(0); s = f64[2] parameter(1); r = f64[4,3] "
                         "custom-call(h, s), " LAPACK("dorgqr", "")},
      {"pivoted", "a = f64[3,3] parameter(0); z = s32[3] constant({0, 0, 0}); r = (f64[3,3], "
                  "s32[3], f64[3]) custom-call(a, z), " LAPACK("dgeqp3", "")}};
  expect_laws_with_lapack(cases, sizeof cases / sizeof *cases);
}

/* LAPACK chooses each vector's phase, so only magnitudes are compared. */
#define SVD(type, dims, values, left, right, batch, routine, mode)                                 \
  "a = " type "[" dims "] parameter(0); t = (" type "[" dims "], f64[" values "], " type "[" left  \
  "], " type "[" right "], s32[" batch                                                             \
  "]) custom-call(a), " LAPACK(routine, "mode = " mode " : ui8") PART("s", 1)
#define MAGNITUDES PART("u", 2) PART("v", 3) "; m = abs(u); n = abs(v); r = tuple(s, m, n)"

Test(algebra, spectra) {
  const law_case cases[] = {
      {"singular values", SVD("f64", "<=3,<=4", "<=3", "<=3,<=3", "<=4,<=4", "", "dgesdd", "78")},
      {"thin",
       SVD("f64", "<=2,4,2", "<=2,2", "<=2,4,2", "<=2,2,2", "<=2", "dgesdd", "83") MAGNITUDES},
      {"full", SVD("c128", "2,3", "2", "2,2", "3,3", "", "zgesdd", "65") MAGNITUDES},
      {"thin, of any size",
       SVD("f64", "<=3,<=3", "<=3", "<=3,<=3", "<=3,<=3", "", "dgesdd", "83") MAGNITUDES},
      {"full, in a batch",
       SVD("f64", "<=2,3,2", "<=2,2", "<=2,3,3", "<=2,2,2", "<=2", "dgesdd", "65") MAGNITUDES}};
  expect_laws_with_lapack(cases, sizeof cases / sizeof *cases);
}

#define CONVOLUTION_GRADIENT(of, padding)                                                          \
  ", padding_type=PADDING_" padding ", custom_call_target=\"DynamicConvolution" of "Grad\""
#define INPUT_GRADIENT(size, padding)                                                              \
  {                                                                                                \
    "the input's, " padding,                                                                       \
        "g = f64[1,<=3,2] parameter(0); k = f64[3,1,2] parameter(1); n = s32[3] "                  \
        "constant({1, " size                                                                       \
        ", 1}); r = f64[1,<=7,1] custom-call(n, g, k), window={size=3 lhs_dilate=2}, "             \
        "dim_labels=b0f_0oi->b0f" CONVOLUTION_GRADIENT("Input", padding),                          \
        .is_only_dynamic = true                                                                    \
  }
#define KERNEL_GRADIENT(padding)                                                                   \
  {                                                                                                \
    "the kernel's, " padding,                                                                      \
        "x = f64[2,<=6,1] parameter(0); g = f64[2,<=3,2] parameter(1); r = f64[3,1,2] "            \
        "custom-call(x, g), window={size=3 rhs_dilate=2}, "                                        \
        "dim_labels=f0b_i0o->0bf" CONVOLUTION_GRADIENT("Kernel", padding)                          \
  }

LAWS(algebra, convolution_gradients, INPUT_GRADIENT("5", "SAME"), INPUT_GRADIENT("6", "SAME"),
     INPUT_GRADIENT("7", "VALID"), KERNEL_GRADIENT("SAME"), KERNEL_GRADIENT("VALID"))
