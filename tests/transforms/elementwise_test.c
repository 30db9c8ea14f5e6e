#include "tests/transforms/laws.h"

#define UNARY(type, op, ...)                                                                       \
  { type " " op, "x = " type "[<=3] parameter(0); y = " op "(x)", __VA_ARGS__ }
#define BINARY(type, op, ...)                                                                      \
  {                                                                                                \
    type " " op,                                                                                   \
        "x = " type "[<=3,2] parameter(0); y = " type "[<=3,2] parameter(1); z = " op "(x, y)",    \
        __VA_ARGS__                                                                                \
  }
#define BOTH(form, op, ...) form("f64", op, __VA_ARGS__), form("c128", op, __VA_ARGS__)
#define ANY .lowest = -0.9, .highest = 0.9
#define POSITIVE .lowest = 0.3, .highest = 2

LAWS(elementwise, trigonometric, BOTH(UNARY, "sine", ANY), BOTH(UNARY, "cosine", ANY),
     BOTH(UNARY, "tan", ANY), BOTH(UNARY, "asin", ANY), BOTH(UNARY, "acos", ANY),
     BOTH(UNARY, "atan", ANY), BOTH(BINARY, "atan2", POSITIVE))

LAWS(elementwise, hyperbolic, BOTH(UNARY, "sinh", ANY), BOTH(UNARY, "cosh", ANY),
     BOTH(UNARY, "tanh", ANY), BOTH(UNARY, "asinh", ANY), BOTH(UNARY, "atanh", ANY),
     UNARY("f64", "acosh", .lowest = 1.2, .highest = 3), UNARY("c128", "acosh", ANY))

LAWS(elementwise, exponential, BOTH(UNARY, "exponential", ANY),
     BOTH(UNARY, "exponential-minus-one", ANY), BOTH(UNARY, "log", POSITIVE),
     BOTH(UNARY, "log-plus-one", POSITIVE), BOTH(UNARY, "logistic", ANY), UNARY("f64", "erf", ANY),
     BOTH(UNARY, "sqrt", POSITIVE), BOTH(UNARY, "rsqrt", POSITIVE), BOTH(UNARY, "cbrt", POSITIVE),
     BOTH(BINARY, "power", POSITIVE), BOTH(UNARY, "exp2", ANY), BOTH(UNARY, "log2", POSITIVE))

LAWS(elementwise, parts_and_steps, BOTH(UNARY, "abs", ANY), BOTH(UNARY, "sign", ANY),
     BOTH(UNARY, "negate", ANY), BOTH(UNARY, "real", ANY), BOTH(UNARY, "imag", ANY),
     BINARY("f64", "complex", ANY), UNARY("f64", "floor", ANY), UNARY("f64", "ceil", ANY),
     UNARY("f64", "round-nearest-afz", ANY), UNARY("f64", "round-nearest-even", ANY),
     {"to complex", "x = f64[<=3] parameter(0); y = c128[<=3] convert(x)"},
     {"from complex", "x = c128[<=3] parameter(0); y = f64[<=3] convert(x)"},
     {"reduce-precision",
      "x = f64[<=3] parameter(0); y = reduce-precision(x), exponent_bits=11, mantissa_bits=52"},
     {"bitcast-convert", "x = f64[<=3] parameter(0); y = f64[<=3] bitcast-convert(x)"})

LAWS(elementwise, arithmetic, BOTH(BINARY, "add", ANY), BOTH(BINARY, "subtract", ANY),
     BOTH(BINARY, "multiply", ANY), BOTH(BINARY, "divide", POSITIVE),
     BINARY("f64", "remainder", POSITIVE), BINARY("f64", "maximum", ANY),
     BINARY("f64", "minimum", ANY), {"square", "x = f64[<=3] parameter(0); y = multiply(x, x)"})

#define THREE "x = f64[<=3] parameter(0); y = f64[<=3] parameter(1); z = f64[<=3] parameter(2);"

LAWS(elementwise, fused, {"fma", THREE "r = fma(x, y, z)"},
     {"fma of a square", THREE "r = fma(x, x, z)"})

LAWS(elementwise, choices, {"clamp", THREE "r = clamp(x, y, z)"},
     {"clamp by scalars", "a = f64[] parameter(0); x = f64[<=3] parameter(1); b = f64[] "
                          "parameter(2); r = clamp(a, x, b)"},
     {"select", THREE "p = pred[<=3] parameter(3); s = select(p, x, y); r = add(s, z)"},
     {"select by a scalar",
      THREE "p = pred[] parameter(3); s = select(p, x, y); r = subtract(z, s)"},
     {"map",
      "x = f64[<=3,2] parameter(0); y = f64[<=3,2] parameter(1); r = map(x, y), dimensions={0,1}, "
      "to_apply=f",
      "f {;a = f64[] parameter(0); b = f64[] parameter(1); c = f64[] constant(2); s = sine(a); t = "
      "multiply(s, b); u = add(t, c);}"})

LAWS(elementwise, ties,
     {"static and dynamic",
      "x = f64[<=4] parameter(0); y = f64[4] parameter(1); z = f64[<=4] parameter(2);"
      "a = multiply(x, y); b = subtract(a, z); c = clamp(y, x, z); r = tuple(b, c)"},
     {"two dimensions", "x = f64[<=2,<=3] parameter(0); y = f64[<=2,<=3] parameter(1); a = "
                        "multiply(x, y); b = add(a, x); r = multiply(y, b)"},
     {"a constant partner",
      "x = f64[<=3] parameter(0); n = s32[<=3] parameter(1); y = f64[<=3] convert(n);"
      "a = add(x, y); b = subtract(y, x); c = maximum(x, y); r = tuple(a, b, c)"},
     {"a broadcast at the bound",
      "x = f64[<=4,2] parameter(0); b = f64[2] parameter(1);"
      "w = f64[4,2] broadcast(b), dimensions={1}; a = multiply(x, w); r = tuple(a, w)"},
     {"bound 1", "x = f64[<=1] parameter(0); y = f64[1] parameter(1); z = f64[<=1] parameter(2); a "
                 "= multiply(x, y); r = add(a, z)"})

LAWS(elementwise, logistic_written_out,
     {"logistic", "x = f64[<=3] parameter(0); c = f64[3] constant({1, 2, 3}); e = exponential(x); "
                  "s = add(c, e); r = divide(c, s)"},
     {"other numerator", "x = f64[<=3] parameter(0); c = f64[3] constant({1, 2, 3}); n = "
                         "negate(c); e = exponential(x); s = add(e, c); r = divide(n, s)"})
