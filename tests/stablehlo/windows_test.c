/* A window whose numbers are computed must give what the same static window gives. */
#include "tests/stablehlo/helpers.h"

#include <stdio.h>

/* The second is associative but not commutative: the first element that 3 does not divide. */
static const char *const reducers[] = {
    "%r = stablehlo.add %a, %b : !s\n",
    "%z = stablehlo.constant dense<0> : !s\n %t = stablehlo.constant dense<3> : !s\n"
    "%m = stablehlo.remainder %a, %t : !s\n %p = stablehlo.compare NE, %m, %z : (!s, !s) -> "
    "tensor<i1>\n"
    "%r = stablehlo.select %p, %a, %b : tensor<i1>, !s\n",
    "%r = stablehlo.multiply %a, %b : !s\n"};

/* Sizes, strides, base dilations, window dilations, then low and high padding by dimension. */
enum { NUMBERS = 12 };

/* Each number in `hidden` is a parameter's, within 0..4, so that the reader does not know it. */
static hlo_module *window_module(const char *reducer, const int *numbers, unsigned hidden) {
  char text[8192], *end = text;
  end += sprintf(end,
                 "!s = tensor<i32>\n!v = tensor<1xi32>\n!w = tensor<2xi32>\n"
                 "func.func private @f(%%a: !s, %%b: !s) -> !s {\n%s return %%r : !s\n}\n"
                 "func.func @main(%%x: tensor<?x?xi32>, %%given: tensor<12xi32>) {\n"
                 "%%most = stablehlo.constant dense<4> : !v\n",
                 reducer);
  for (int i = 0; i < NUMBERS; i++)
    end += hidden >> i & 1
               ? sprintf(end,
                         "%%g%d = stablehlo.slice %%given [%d:%d] : (tensor<12xi32>) -> !v\n"
                         "%%l%d = stablehlo.constant dense<%d> : !v\n"
                         "%%n%d = stablehlo.clamp %%l%d, %%g%d, %%most : !v\n",
                         i, i, i + 1, i, i < 8, i, i, i)
               : sprintf(end, "%%n%d = stablehlo.constant dense<%d> : !v\n", i, numbers[i]);
  for (int i = 0; i < NUMBERS; i += 2)
    end += sprintf(end, "%%w%d = stablehlo.concatenate %%n%d, %%n%d, dim = 0 : (!v, !v) -> !w\n",
                   i / 2, i, i + 1);
  sprintf(end, "%%flat = stablehlo.concatenate %%w4, %%w5, dim = 0 : (!w, !w) -> tensor<4xi32>\n"
               "%%pad = stablehlo.reshape %%flat : (tensor<4xi32>) -> tensor<2x2xi32>\n"
               "%%start = stablehlo.constant dense<6> : !s\n"
               "%%y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%%x, %%start, %%w0, "
               "%%w1, %%w2, %%w3, %%pad) "
               "{called_computations = [@f]} : (tensor<?x?xi32>, !s, !w, !w, !w, !w, "
               "tensor<2x2xi32>) -> tensor<?x?xi32>\n"
               "return %%y : tensor<?x?xi32>\n}\n");
  return mlir_module_of(text, 6);
}

Test(windows, computed_numbers_change_nothing) {
  uint64_t seed = 1;
  for (int round = 0; round < 90; round++) {
    int n[NUMBERS];
    for (int i = 0; i < NUMBERS; i++) n[i] = (int)random_between(&seed, i < 8, i < 2 ? 3 : 2);
    char list[128];
    sprintf(list, "s32[12] {%d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d}", n[0], n[1], n[2],
            n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11]);
    hlo_literal *want, *got,
        *arguments[] = {
            random_literal(&seed, HLO_S32,
                           (int64_t[]){random_between(&seed, 1, 6), random_between(&seed, 1, 6)},
                           2),
            literal_of(list)};
    uint64_t bits = random_bits(&seed);
    hlo_module *fixed = window_module(reducers[round % 3], n, 0),
               *computed =
                   window_module(reducers[round % 3], n, (unsigned)(bits & bits >> NUMBERS));
    OK(run_on(HLO_ENGINE_REFERENCE, fixed, arguments, 2, &want));
    OK(run_on(round % 2 ? HLO_ENGINE_FAST : HLO_ENGINE_REFERENCE, computed, arguments, 2, &got));
    EXPECT_CLOSE(got, want, 0);
    hlo_literal *literals[] = {want, got, arguments[0], arguments[1]};
    for (int i = 0; i < 4; i++) hlo_literal_release(literals[i]);
    hlo_module_release(fixed);
    hlo_module_release(computed);
  }
}
