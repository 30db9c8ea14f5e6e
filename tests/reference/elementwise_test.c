/* Element-wise ops. Expected values are XLA's, or follow from the definitions. */
#include "tests/reference/checks.h"

Test(elementwise, inverse_and_hyperbolic_functions) {
  GIVES("x = f64[4] constant({-0.75, 0, 0.5, 2})\n"
        "r0 = acos(x)\n"
        "r1 = acosh(x)\n"
        "r2 = asin(x)\n"
        "r3 = asinh(x)\n"
        "r4 = atanh(x)\n"
        "r5 = cosh(x)\n"
        "r6 = sinh(x)\n"
        "r7 = erf(x)\n"
        "r8 = logistic(x)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4, r5, r6, r7, r8)",
        "(f64[4] {2.4188584, 1.5707963, 1.0471976, nan}, f64[4] {nan, nan, nan, 1.3169579}, "
        "f64[4] {-0.84806208, 0, 0.52359878, nan}, f64[4] {-0.69314718, 0, 0.48121183, "
        "1.4436355}, f64[4] {-0.97295507, 0, 0.54930614, nan}, f64[4] {1.2946833, 1, 1.127626, "
        "3.7621957}, f64[4] {-0.82231673, 0, 0.52109531, 3.6268604}, f64[4] {-0.71115563, 0, "
        "0.52049988, 0.99532227}, f64[4] {0.3208213, 0.5, 0.62245933, 0.88079708})",
        1e-7);
}

Test(elementwise, other_float_functions) {
  GIVES("x = f32[3] constant({-2.5, 0.5, 8})\n"
        "r0 = abs(x)\n"
        "r1 = cbrt(x)\n"
        "r2 = ceil(x)\n"
        "r3 = cosine(x)\n"
        "r4 = exponential(x)\n"
        "r5 = exponential-minus-one(x)\n"
        "r6 = floor(x)\n"
        "r7 = log(x)\n"
        "r8 = log-plus-one(x)\n"
        "r9 = negate(x)\n"
        "r10 = round-nearest-afz(x)\n"
        "r11 = round-nearest-even(x)\n"
        "r12 = rsqrt(x)\n"
        "r13 = sign(x)\n"
        "r14 = sine(x)\n"
        "r15 = sqrt(x)\n"
        "r16 = tan(x)\n"
        "r17 = tanh(x)\n"
        "r18 = real(x)\n"
        "r19 = imag(x)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13, r14, r15, "
        "r16, r17, r18, r19)",
        "(f32[3] {2.5, 0.5, 8}, f32[3] {-1.3572088, 0.79370052, 2}, f32[3] {-2, 1, 8}, "
        "f32[3] {-0.80114359, 0.87758255, -0.14550003}, f32[3] {0.082084998, 1.6487212, "
        "2980.958}, f32[3] {-0.91791499, 0.64872128, 2979.958}, f32[3] {-3, 0, 8}, "
        "f32[3] {nan, -0.69314718, 2.0794415}, f32[3] {nan, 0.4054651, 2.1972246}, "
        "f32[3] {2.5, -0.5, -8}, f32[3] {-3, 1, 8}, f32[3] {-2, 0, 8}, f32[3] {nan, 1.4142135, "
        "0.35355338}, f32[3] {-1, 1, 1}, f32[3] {-0.59847212, 0.47942555, 0.98935825}, "
        "f32[3] {nan, 0.70710677, 2.8284271}, f32[3] {0.74702227, 0.5463025, -6.7997112}, "
        "f32[3] {-0.98661429, 0.46211717, 0.99999976}, f32[3] {-2.5, 0.5, 8}, f32[3] {0, 0, 0})",
        1e-6);
  GIVES("x = f32[3] constant({-7.5, 2, nan})\n"
        "y = f32[3] constant({2, -3, 1})\n"
        "r0 = atan2(x, y)\n"
        "r1 = power(x, y)\n"
        "r2 = remainder(x, y)\n"
        "r3 = divide(x, y)\n"
        "r4 = maximum(x, y)\n"
        "r5 = minimum(x, y)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4, r5)",
        "(f32[3] {-1.3101939, 2.5535901, nan}, f32[3] {56.25, 0.125, nan}, f32[3] {-1.5, 2, "
        "nan}, f32[3] {-3.75, -0.66666669, nan}, f32[3] {2, 2, nan}, f32[3] {-7.5, -3, nan})",
        1e-6);
}

Test(elementwise, complex_functions) {
  GIVES("x = c128[4] constant({(0.5, 0.25), (-2, 1), (3, -4), (-0.001, 0.002)})\n"
        "r0 = exponential(x)\n"
        "r1 = exponential-minus-one(x)\n"
        "r2 = log(x)\n"
        "r3 = log-plus-one(x)\n"
        "r4 = sqrt(x)\n"
        "r5 = rsqrt(x)\n"
        "r6 = sign(x)\n"
        "r7 = sine(x)\n"
        "r8 = cosine(x)\n"
        "r9 = tan(x)\n"
        "r10 = tanh(x)\n"
        "r11 = logistic(x)\n"
        "r12 = negate(x)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12)",
        "(c128[4] {(1.5974665, 0.40790017), (0.073121966, 0.11388071), (-13.128783, "
        "15.200784), (0.9989985, 0.0019979997)}, c128[4] {(0.59746652, 0.40790017), "
        "(-0.92687803, 0.11388071), (-14.128783, 15.200784), (-0.0010014982, 0.0019979997)}, "
        "c128[4] {(-0.5815754, 0.46364761), (0.80471896, 2.677945), (1.6094379, -0.92729522), "
        "(-6.1030363, 2.0344439)}, c128[4] {(0.4191646, 0.16514868), (0.34657359, 2.3561945), "
        "(1.732868, -0.78539816), (-0.00099849633, 0.0020019993)}, c128[4] {(0.72767335, "
        "0.17178037), (0.34356075, 1.4553467), (2, -1), (0.024860289, 0.040224793)}, "
        "c128[4] {(1.3017017, -0.30729008), (0.15364504, -0.65085083), (0.4, 0.2), (11.117859, "
        "-17.989074)}, c128[4] {(0.89442719, 0.4472136), (-0.89442719, 0.4472136), (0.6, "
        "-0.8), (-0.4472136, 0.89442719)}, c128[4] {(0.49448578, 0.22168816), (-1.4031193, "
        "-0.48905626), (3.853738, 27.016813), (-0.0010000018, 0.0020000003)}, "
        "c128[4] {(0.90515015, -0.1211088), (-0.64214812, 1.0686074), (-27.034946, 3.8511533), "
        "(1.0000015, 2.000001e-06)}, c128[4] {(0.5045007, 0.31242069), (0.2434582, 1.1667363), "
        "(-0.0001873462, -0.99935599), (-0.00099999633, 0.0019999993)}, c128[4] {(0.48548728, "
        "0.19805545), (-1.0147936, 0.033812826), (1.0007095, -0.0049082581), (-0.0010000037, "
        "0.0020000007)}, c128[4] {(0.62427516, 0.059002964), (0.078516898, 0.097788655), "
        "(1.0320722, 0.040195508), (0.49975, 0.00050000004)}, c128[4] {(-0.5, -0.25), (2, -1), "
        "(-3, 4), (0.001, -0.002)})",
        1e-7);
  GIVES("x = c128[4] constant({(0.5, 0.25), (-2, 1), (3, -4), (-0.001, 0.002)})\n"
        "y = c128[4] constant({(-0.001, 0.002), (3, -4), (-2, 1), (0.5, 0.25)})\n"
        "r0 = power(x, y)\n"
        "r1 = atan2(x, y)\n"
        "r2 = divide(x, y)\n"
        "r3 = multiply(x, y)\n"
        "r4 = subtract(x, y)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4)",
        "(c128[4] {(0.99965302, -0.0016262354), (51378.568, -499152.76), (-0.095896144, "
        "-0.032038401), (0.024836903, -0.013845076)}, c128[4] {(1.5707963, -0.0040000213), "
        "(-0.39269908, -0.1732868), (1.9634954, 0.1732868), (0, 0.0040000213)}, c128[4] {(0, "
        "-250), (-0.4, -0.2), (-2, 1), (0, 0.004)}, c128[4] {(-0.001, 0.00075), (-2, 11), (-2, "
        "11), (-0.001, 0.00075)}, c128[4] {(0.501, 0.248), (-5, 5), (5, -5), (-0.501, -0.248)})",
        1e-7);
  GIVES("x = c64[4] constant({(0.5, 0.25), (-2, 1), (3, -4), (-0.001, 0.002)})\n"
        "r0 = f32[4] abs(x)\n"
        "r1 = f32[4] real(x)\n"
        "r2 = f32[4] imag(x)\n"
        "ROOT t = tuple(r0, r1, r2)",
        "(f32[4] {0.559017, 2.236068, 5, 0.002236068}, f32[4] {0.5, -2, 3, -0.001}, "
        "f32[4] {0.25, 1, -4, 0.0020000001})",
        1e-6);
}

Test(elementwise, bit_counts) {
  GIVES("x = s8[4] constant({0, 1, -1, 37})\n"
        "r0 = count-leading-zeros(x)\n"
        "r1 = popcnt(x)\n"
        "r2 = not(x)\n"
        "r3 = sign(x)\n"
        "r4 = abs(x)\n"
        "r5 = negate(x)\n"
        "ROOT t = tuple(r0, r1, r2, r3, r4, r5)",
        "(s8[4] {8, 7, 0, 2}, s8[4] {0, 1, 8, 3}, s8[4] {-1, -2, 0, -38}, s8[4] {0, 1, -1, 1}, "
        "s8[4] {0, 1, 1, 37}, s8[4] {0, -1, 1, -37})",
        0);
  GIVES("x = u64[3] constant({0, 1, 18446744073709551615})\n"
        "r0 = count-leading-zeros(x)\n"
        "r1 = popcnt(x)\n"
        "ROOT t = tuple(r0, r1)",
        "(u64[3] {64, 63, 0}, u64[3] {0, 1, 64})", 0);
}

Test(elementwise, shifts_by_any_amount) {
  GIVES("x = s8[4] constant({-100, -100, -100, 77})\n"
        "y = s8[4] constant({1, 8, -1, 3})\n"
        "r0 = shift-left(x, y)\n"
        "r1 = shift-right-logical(x, y)\n"
        "r2 = shift-right-arithmetic(x, y)\n"
        "ROOT t = tuple(r0, r1, r2)",
        "(s8[4] {56, 0, 0, 104}, s8[4] {78, 0, 0, 9}, s8[4] {-50, -1, -1, 9})", 0);
  GIVES("x = u16[2] constant({40000, 40000})\n"
        "y = u16[2] constant({3, 16})\n"
        "r0 = shift-left(x, y)\n"
        "r1 = shift-right-logical(x, y)\n"
        "r2 = shift-right-arithmetic(x, y)\n"
        "ROOT t = tuple(r0, r1, r2)",
        "(u16[2] {57856, 0}, u16[2] {5000, 0}, u16[2] {62344, 65535})", 0);
}

Test(elementwise, integer_powers) {
  GIVES("x = s32[6] constant({3, -1, -1, 2, 1, 0})\n"
        "y = s32[6] constant({5, -3, -2, -1, -9, 0})\n"
        "r0 = power(x, y)\n"
        "ROOT t = tuple(r0)",
        "(s32[6] {243, -1, 1, 0, 1, 1})", 0);
}

Test(elementwise, comparisons) {
  GIVES("x = f32[4] constant({nan, -0.0, 1, -nan})\n"
        "y = f32[4] constant({inf, 0, 1, -inf})\n"
        "r0 = pred[4] compare(x, y), direction=LT, type=TOTALORDER\n"
        "r1 = pred[4] compare(x, y), direction=GE\n"
        "r2 = pred[4] compare(x, y), direction=NE\n"
        "r3 = pred[4] compare(x, y), direction=LE\n"
        "ROOT t = tuple(r0, r1, r2, r3)",
        "(pred[4] {false, true, false, true}, pred[4] {false, true, true, false}, "
        "pred[4] {true, false, false, true}, pred[4] {false, true, true, false})",
        0);
}

Test(elementwise, reduce_precision) {
  GIVES("x = f32[7] constant({1.5, 3, 1.2, 65520, 1e-05, nan, -0.3})\n"
        "a = f32[7] reduce-precision(x), exponent_bits=5, mantissa_bits=10\n"
        "b = f32[7] reduce-precision(x), exponent_bits=8, mantissa_bits=0\n"
        "ROOT t = tuple(a, b)",
        "(f32[7] {1.5, 3, 1.2001953, inf, 0, nan, -0.30004883}, f32[7] {2, 2, 1, 65536, "
        "7.6293945e-06, nan, -0.25})",
        1e-7);
}

Test(elementwise, stochastic_convert_to_integers) {
  GIVES("x = f32[6] constant({1.5, 1.5, -2.25, -2.25, 300, -300})\n"
        "r = u32[6] constant({2147483647, 2147483648, 0, 1073741824, 0, 0})\n"
        "ROOT y = s8[6] stochastic-convert(x, r)",
        "s8[6] {2, 1, -3, -2, 127, -128}", 0);
}

Test(elementwise, map) {
  GIVES("f {\n"
        " a = f32[] parameter(0)\n"
        " b = s32[] parameter(1)\n"
        " c = f32[] convert(b)\n"
        " ROOT d = f32[] multiply(a, c)\n"
        "}\n"
        "ENTRY main {\n"
        "x = f32[3] constant({1, 2, 3})\n"
        "n = s32[3] constant({4, 5, 6})\n"
        "ROOT y = f32[3] map(x, n), dimensions={0}, to_apply=f\n"
        "}",
        "f32[3] {4, 10, 18}", 0);
}

Test(elementwise, bitcast_convert_between_widths) {
  GIVES("x = f32[2] constant({1, -2.5})\n"
        "a = u8[2,4] bitcast-convert(x)\n"
        "b = u64[] bitcast-convert(x)\n"
        "ROOT t = tuple(a, b)",
        "(u8[2,4] {{0, 0, 128, 63}, {0, 0, 32, 192}}, u64[] 13844065255602257920)", 0);
}

Test(elementwise, integer_division_never_traps) {
  GIVES("x = s64[3] constant({7, -7, -9223372036854775808})\n"
        "y = s64[3] constant({0, 2, -1})\n"
        "q = divide(x, y)\n"
        "r = remainder(x, y)\n"
        "ROOT t = tuple(q, r)",
        "(s64[3] {-1, -3, -9223372036854775808}, s64[3] {7, -1, 0})", 0);
  GIVES("x = u8[2] constant({7, 200})\n"
        "y = u8[2] constant({0, 7})\n"
        "q = divide(x, y)\n"
        "r = remainder(x, y)\n"
        "ROOT t = tuple(q, r)",
        "(u8[2] {255, 28}, u8[2] {7, 4})", 0);
}

Test(elementwise, mulhi) {
  GIVES("x = s8[2] constant({-128, 100})\n"
        "y = s8[2] constant({127, 100})\n"
        "ROOT z = mulhi(x, y)",
        "s8[2] {-64, 39}", 0);
  GIVES("x = u64[] constant(18446744073709551615)\n"
        "ROOT z = mulhi(x, x)",
        "u64[] 18446744073709551614", 0);
  GIVES("x = s64[2] constant({-1, -9223372036854775808})\n"
        "y = s64[2] constant({5, -4})\n"
        "ROOT z = mulhi(x, y)",
        "s64[2] {-1, 2}", 0);
}

Test(elementwise, narrow_types_wrap_and_round_after_each_op) {
  GIVES("x = s4[2] constant({7, -8})\n"
        "y = add(x, x)\n"
        "ROOT z = xor(y, x)",
        "s4[2] {-7, -8}", 0);
  GIVES("x = bf16[] constant(256)\n"
        "one = bf16[] constant(1)\n"
        "y = add(x, one)\n"
        "ROOT z = subtract(y, x)",
        "bf16[] 0", 0);
  GIVES("x = pred[2] constant({true, false})\n"
        "y = add(x, x)\n"
        "n = not(x)\n"
        "z = or(n, x)\n"
        "w = and(n, x)\n"
        "ROOT t = tuple(y, z, w)",
        "(pred[2] {true, false}, pred[2] {true, true}, pred[2] {false, false})", 0);
}

Test(elementwise, subnormals_are_kept) {
  GIVES("x = f32[] constant(1e-45)\n"
        "y = add(x, x)\n"
        "ROOT z = s32[] bitcast-convert(y)",
        "s32[] 2", 0);
}

Test(elementwise, extremes_order_zeros_and_keep_nans) {
  GIVES("x = f32[2] constant({0, -0.0})\n"
        "y = reverse(x), dimensions={0}\n"
        "a = maximum(x, y)\n"
        "b = minimum(x, y)\n"
        "c = concatenate(a, b), dimensions={0}\n"
        "ROOT z = u32[4] bitcast-convert(c)",
        "u32[4] {0, 0, 2147483648, 2147483648}", 0);
  GIVES("l = f32[] constant(0)\n"
        "h = f32[] constant(1)\n"
        "x = f32[3] constant({-1, nan, 7})\n"
        "c = clamp(l, x, h)\n"
        "f = is-finite(c)\n"
        "ROOT t = tuple(c, f)",
        "(f32[3] {0, nan, 1}, pred[3] {true, false, true})", 0);
  GIVES("x = c64[2] constant({(1, 5), (2, 0)})\n"
        "y = c64[2] constant({(1, 6), (1, 9)})\n"
        "ROOT z = maximum(x, y)",
        "c64[2] {(1, 6), (2, 0)}", 0);
}

Test(elementwise, select_moves_bits) {
  GIVES("n = u32[] constant(2139095041)\n"
        "x = f32[] bitcast-convert(n)\n"
        "p = pred[] constant(true)\n"
        "y = select(p, x, x)\n"
        "ROOT z = u32[] bitcast-convert(y)",
        "u32[] 2139095041", 0);
}

Test(elementwise, the_sign_of_zero_picks_the_side_of_a_branch_cut) {
  GIVES("a = f64[2] constant({-4, -4})\n"
        "b = f64[2] constant({0, -0.0})\n"
        "x = complex(a, b)\n"
        "r = sqrt(x)\n"
        "l = log-plus-one(x)\n"
        "s = rsqrt(x)\n"
        "ROOT t = tuple(r, l, s)",
        "(c128[2] {(0, 2), (0, -2)}, c128[2] {(1.09861229, 3.14159265), (1.09861229, "
        "-3.14159265)}, c128[2] {(0, -0.5), (0, 0.5)})",
        1e-8);
}

Test(elementwise, complex_extremes) {
  GIVES("x = c64[] constant((-inf, 0))\n"
        "y = c64[] constant((-inf, inf))\n"
        "t = tan(x)\n"
        "e = exponential-minus-one(y)\n"
        "a = imag(t)\n"
        "b = real(e)\n"
        "ROOT r = tuple(a, b)",
        "(f32[] nan, f32[] nan)", 0);
  GIVES("x = c128[] constant((1.5e308, 1.5e308))\n"
        "s = sign(x)\n"
        "q = divide(x, x)\n"
        "l = log-plus-one(x)\n"
        "ROOT t = tuple(s, q, l)",
        "(c128[] (0.70710678, 0.70710678), c128[] (1, 0), c128[] (709.948247, 0.78539816))", 1e-8);
  GIVES("x = c128[] constant((1e-20, -1e-20))\n"
        "big = c128[] constant((1e20, 0))\n"
        "e = exponential-minus-one(x)\n"
        "l = log-plus-one(x)\n"
        "a = multiply(e, big)\n"
        "b = multiply(l, big)\n"
        "ROOT t = tuple(a, b)",
        "(c128[] (1, -1), c128[] (1, -1))", 1e-12);
  GIVES("x = c128[2] constant({(-inf, 1), (-800, 1)})\n"
        "e = exponential-minus-one(x)\n"
        "l = logistic(x)\n"
        "ROOT t = tuple(e, l)",
        "(c128[2] {(-1, 0), (-1, 0)}, c128[2] {(0, 0), (0, 0)})", 0);
  GIVES("x = c64[3] constant({(0, 0), (0, 0), (1, 0)})\n"
        "y = c64[3] constant({(0, 0), (2, 1), (nan, 0)})\n"
        "ROOT z = power(x, y)",
        "c64[3] {(1, 0), (0, 0), (1, 0)}", 0);
}

Test(elementwise, complex_inverses_undo_their_functions) {
  GIVES("x = c128[] constant((0.5, 0.25))\n"
        "f0 = sine(x)\n"
        "g0 = asin(f0)\n"
        "f1 = cosine(x)\n"
        "g1 = acos(f1)\n"
        "f2 = tan(x)\n"
        "g2 = atan(f2)\n"
        "f3 = sinh(x)\n"
        "g3 = asinh(f3)\n"
        "f4 = cosh(x)\n"
        "g4 = acosh(f4)\n"
        "f5 = tanh(x)\n"
        "g5 = atanh(f5)\n"
        "square = multiply(x, x)\n"
        "cube = multiply(square, x)\n"
        "root = cbrt(cube)\n"
        "ROOT t = tuple(g0, g1, g2, g3, g4, g5, root)",
        "(c128[] (0.5, 0.25), c128[] (0.5, 0.25), c128[] (0.5, 0.25), c128[] (0.5, 0.25), "
        "c128[] (0.5, 0.25), c128[] (0.5, 0.25), c128[] (0.5, 0.25))",
        1e-14);
  GIVES("x = f64[2] constant({1, -inf})\n"
        "ROOT y = atan(x)",
        "f64[2] {0.78539816, -1.57079633}", 1e-8);
}

Test(elementwise, stochastic_convert_to_floats) {
  GIVES("x = f32[2] constant({257, 257})\n"
        "r = u32[2] constant({2147483647, 2147483648})\n"
        "ROOT y = bf16[2] stochastic-convert(x, r)",
        "bf16[2] {258, 256}", 0);
}

Test(elementwise, narrow_elements_pack_lowest_bits_first) {
  GIVES("x = u8[2] constant({33, 244})\n"
        "a = s4[2,2] bitcast-convert(x)\n"
        "b = u16[] bitcast-convert(x)\n"
        "c = u8[2] bitcast-convert(a)\n"
        "p = pred[2] bitcast-convert(x)\n"
        "q = u8[2] bitcast-convert(p)\n"
        "ROOT t = tuple(a, b, c, q)",
        "(s4[2,2] {{1, 2}, {4, -1}}, u16[] 62497, u8[2] {33, 244}, u8[2] {1, 1})", 0);
}

Test(elementwise, a_dynamic_size_of_one_repeats) {
  GIVES("x = s32[3] constant({1, 2, 3})\n"
        "a_size = s32[] constant(1)\n"
        "a = set-dimension-size(x, a_size), dimensions={0}\n"
        "b_size = s32[] constant(2)\n"
        "b = set-dimension-size(x, b_size), dimensions={0}\n"
        "ROOT y = add(a, b)",
        "s32[2] {2, 3}", 0);
}

Test(elementwise, base_two_is_exact_on_powers) {
  GIVES("x = f32[5] constant({-149, -1, 0, 127, 128})\n"
        "e = exp2(x)\n"
        "l = log2(e)\n"
        "ROOT t = tuple(e, l)",
        "(f32[5] {1e-45, 0.5, 1, 1.7014118e38, inf}, f32[5] {-149, -1, 0, 127, inf})", 0);
  GIVES("z = c128[2] constant({(3, 1), (-8, 0)})\n"
        "e = exp2(z)\n"
        "l = log2(z)\n"
        "ROOT t = tuple(e, l)",
        "(c128[2] {(6.15391121, 5.11169021), (0.00390625, 0)}, "
        "c128[2] {(1.66096405, 0.46418793), (3, 4.53236014)})",
        1e-7);
}

/* Each product lies halfway between two floats, and the addend is far too small for a wider sum. */
Test(elementwise, fma_rounds_once) {
  GIVES("x = f32[3] constant({4097, 4097, 4097})\n"
        "z = f32[3] constant({1e-30, -1e-30, -16785408})\n"
        "ROOT r = fma(x, x, z)",
        "f32[3] {16785410, 16785408, 1}", 0);
  GIVES("x = bf16[3] constant({17, 17, 17})\n"
        "z = bf16[3] constant({1e-30, -1e-30, -288})\n"
        "ROOT r = fma(x, x, z)",
        "bf16[3] {290, 288, 1}", 0);
}

/* As XLA:CPU has it. */
Test(elementwise, weak_order_ties_zeros_and_puts_nans_last) {
  GIVES("x = f32[5] constant({-nan, -0.0, inf, nan, 1})\n"
        "y = f32[5] constant({nan, 0, -nan, 1, 2})\n"
        "a = compare(x, y), direction=LT, type=WEAKORDER\n"
        "b = compare(x, y), direction=EQ, type=WEAKORDER\n"
        "c = compare(x, y), direction=GE, type=WEAKORDER\n"
        "ROOT t = tuple(a, b, c)",
        "(pred[5] {0, 0, 1, 0, 1}, pred[5] {1, 1, 0, 0, 0}, pred[5] {1, 1, 0, 1, 0})", 0);
  GIVES("less {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n"
        " ROOT c = compare(a, b), direction=LT, type=WEAKORDER\n}\n"
        "ENTRY e {\n x = f32[4] constant({2, -nan, 1, inf})\n"
        " ROOT s = sort(x), dimensions={0}, to_apply=less\n}",
        "f32[4] {1, 2, inf, nan}", 0);
}

Test(elementwise, a_pred_is_one_bit_unless_shapes_make_it_a_byte) {
  GIVES("x = pred[8] constant({1, 0, 1, 0, 0, 0, 0, 0})\n"
        "packed = u8[] bitcast-convert(x)\n"
        "bits = pred[8] bitcast-convert(packed)\n"
        "bytes = u8[8] bitcast-convert(x)\n"
        "word = u64[] bitcast-convert(x)\n"
        "flag = pred[] bitcast-convert(packed)\n"
        "ROOT t = tuple(packed, bits, bytes, word, flag)",
        "(u8[] 5, pred[8] {1, 0, 1, 0, 0, 0, 0, 0}, u8[8] {1, 0, 1, 0, 0, 0, 0, 0}, u64[] 65537, "
        "pred[] true)",
        0);
}
