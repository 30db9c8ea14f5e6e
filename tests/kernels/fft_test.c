#include "tests/kernels/harness.h"

KERNEL_TEST(fft, transforms_smooth_lengths_in_any_rank) {
  for (int round = 0; round < 200; round++) {
    int count = (int)PICK(seed, 1, 1, 2, 3), rank = count + (int)PICK(seed, 0, 1, 1, 2),
        type = round % 4;
    int64_t dims[5];
    for (int d = 0; d < rank; d++)
      dims[d] = d < rank - count ? PICK(seed, 1, 2, 3, 9)
                : count == 1     ? PICK(seed, 1, 2, 7, 30, 64, 97, 132)
                                 : random_between(seed, 1, 12 / count);
    const char *lengths = list_text(dims + rank - count, count);
    if (type == FFT_INVERSE_REAL) dims[rank - 1] = dims[rank - 1] / 2 + 1;
    hlo_type part = (hlo_type)PICK(seed, HLO_F32, HLO_F64);
    check_kernel(
        seed, FRACTIONS,
        FORMAT("ENTRY e { x = %s parameter(0) ROOT y = fft(x), fft_type=%s, fft_length=%s }",
               shape_text(type == FFT_REAL ? part : type_complex_of(part), dims, rank),
               ARGS("FFT", "IFFT", "RFFT", "IRFFT")[type], lengths));
  }
  expect_no_kernel(
      "ENTRY e { x = c64[101] parameter(0) ROOT y = fft(x), fft_type=FFT, fft_length={101} }");
}

KERNEL_TEST(fft, transforms_lone_and_long_lines_as_matrices) {
  const int64_t lengths[] = {64, 75, 128, 194, 360, 388, 1024, 1155, 4608};
  for (size_t round = 0; round < 8 * COUNT_OF(lengths); round++) {
    arena_mark mark = arena_position(scratch());
    int type = round % 4, count = round % 5 ? 1 : 2;
    int64_t dims[] = {PICK(seed, 1, 1, 2, 3), lengths[round / 8]};
    if (count == 2 && PICK(seed, 0, 1)) dims[0] = dims[1], dims[1] = 2;
    const char *shape = list_text(dims + 2 - count, count);
    if (type == FFT_INVERSE_REAL) dims[1] = dims[1] / 2 + 1;
    hlo_type part = round / 4 % 2 ? HLO_F32 : HLO_F64;
    check_kernel(
        seed, FRACTIONS,
        FORMAT("ENTRY e { x = %s parameter(0) ROOT y = fft(x), fft_type=%s, fft_length=%s }",
               shape_text(type == FFT_REAL ? part : type_complex_of(part), dims, 2),
               ARGS("FFT", "IFFT", "RFFT", "IRFFT")[type], shape));
    arena_rewind(scratch(), mark);
  }
}

KERNEL_TEST(fft, transforms_a_long_line) {
  check_kernel(seed, FRACTIONS,
               "ENTRY e { x = c128[202500] parameter(0) "
               "ROOT y = fft(x), fft_type=IFFT, fft_length={202500} }");
}
