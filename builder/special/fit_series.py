"""Prints series.inc, the Chebyshev coefficients that special.c evaluates. Needs mpmath."""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]


def print_series(name: str, comment: str, count: int, function: Function) -> None:
    """Fits a function on [-1, 1]."""
    angles = [mp.pi * (k + 0.5) / 64 for k in range(64)]
    values = [function(mp.cos(angle)) for angle in angles]
    terms = [
        sum(v * mp.cos(n * a) for v, a in zip(values, angles, strict=True)) / 32
        for n in range(count)
    ]
    terms[0] /= 2
    digits = ", ".join(repr(float(term)) for term in terms)
    print(f"\n/* {comment} */\nstatic const double {name}[] = {{{digits}}};")


def erfc_scaled(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x)


def erf_inverse_ratio(w: mp.mpf) -> mp.mpf:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def i0e(x: mp.mpf) -> mp.mpf:
    return mp.besseli(0, x) * mp.exp(-x)


def i1e(x: mp.mpf) -> mp.mpf:
    return mp.besseli(1, x) * mp.exp(-x)


print("/* Written by fit_series.py: Chebyshev coefficients over t in [-1, 1]. */")
print_series(
    "erfc_series", "(1 + 2x) erfc(x) exp(x^2), with t = (x - 3) / (x + 3).", 26, erfc_scaled
)
print_series(
    "erf_inverse_middle",
    "erfinv(x) / x, with w = -log(1 - x^2) and t = w / 2.5 - 1.",
    11,
    lambda t: erf_inverse_ratio(2.5 * (t + 1)),
)
print_series(
    "erf_inverse_tail",
    "The same, with t = (sqrt(w) - 4.2) / 2.",
    18,
    lambda t: erf_inverse_ratio((2 * t + 4.2) ** 2),
)
print_series(
    "i1e_near", "i1e(x) / x, with t = x / 4 - 1.", 29, lambda t: i1e(4 * t + 4) / (4 * t + 4)
)
print_series(
    "i1e_far",
    "i1e(x) sqrt(x), with t = 16 / x - 1.",
    25,
    lambda t: i1e(16 / (t + 1)) * mp.sqrt(16 / (t + 1)),
)
print_series("i0e_near", "i0e(x), with t = x / 4 - 1.", 30, lambda t: i0e(4 * t + 4))
print_series(
    "i0e_far",
    "i0e(x) sqrt(x), with t = 16 / x - 1.",
    25,
    lambda t: i0e(16 / (t + 1)) * mp.sqrt(16 / (t + 1)),
)
