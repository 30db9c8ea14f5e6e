/* The passes of Fourier transforms, on one line or on one line in each lane. */
#include "interp/fast/kernels/simd/simd.h"

/* Wider vectors would only push the lines out of the cache. */
#define FOURIER_BYTES (VECTOR_BYTES < 32 ? VECTOR_BYTES : 32)
typedef f32 f32_lanes __attribute__((vector_size(FOURIER_BYTES), aligned(4)));
typedef f64 f64_lanes __attribute__((vector_size(FOURIER_BYTES), aligned(8)));

/* The indices of shuffles of two vectors. */
#define LOW_HALVES_2 0, 2
#define LOW_HALVES_4 0, 4, 1, 5
#define LOW_HALVES_8 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES_2 1, 3
#define HIGH_HALVES_4 2, 6, 3, 7
#define HIGH_HALVES_8 4, 12, 5, 13, 6, 14, 7, 15
#define EVEN_LANES_2 0, 2
#define EVEN_LANES_4 0, 2, 4, 6
#define EVEN_LANES_8 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES_2 1, 3
#define ODD_LANES_4 1, 3, 5, 7
#define ODD_LANES_8 1, 3, 5, 7, 9, 11, 13, 15
#if FOURIER_BYTES == 32
#define LANES_f32 8
#define LANES_f64 4
#else
#define LANES_f32 4
#define LANES_f64 2
#endif

#define T f32
#define V f32
#include "interp/fast/kernels/simd/fourier.inc"

#define T f32
#define V f32_lanes
#define LANES LANES_f32
#include "interp/fast/kernels/simd/fourier.inc"

#define T f64
#define V f64
#include "interp/fast/kernels/simd/fourier.inc"

#define T f64
#define V f64_lanes
#define LANES LANES_f64
#include "interp/fast/kernels/simd/fourier.inc"

const fourier_kernels PER_ISA(fourier)[] = {
    {LANES_f32, pass_f32, pass_f32_lanes, turn_f32_lanes, weave_f32_lanes, twist_f32_lanes},
    {LANES_f64, pass_f64, pass_f64_lanes, turn_f64_lanes, weave_f64_lanes, twist_f64_lanes}};
