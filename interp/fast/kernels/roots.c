#include "interp/fast/kernels/roots.h"

#include <math.h>

static int shift_for(int64_t length) { return (64 - __builtin_clzll((uint64_t)length)) / 2; }

int64_t root_table_count(int64_t length) {
  return 2 * ((INT64_C(1) << shift_for(length)) + (length >> shift_for(length)) + 1);
}

static void root_of_unity(const root_table *table, int64_t k, double *root) {
  k %= table->length;
  double angle = M_PI_2 * (double)(4 * k % table->length) / (double)table->length;
  double re = cos(angle), im = sin(angle), turns[] = {re, -im, -re, im, re};
  int64_t quarter = 4 * k / table->length;
  root[0] = turns[quarter];
  root[1] = (table->is_inverse ? 1 : -1) * turns[(quarter + 3) % 4];
}

root_table root_table_in(double *memory, int64_t length, bool is_inverse) {
  int shift = shift_for(length);
  double *coarse = memory + (INT64_C(2) << shift);
  root_table table = {length, shift, is_inverse, memory, coarse};
  for (int64_t k = 0; k < INT64_C(1) << shift; k++) root_of_unity(&table, k, memory + 2 * k);
  for (int64_t k = 0; k <= length >> shift; k++) root_of_unity(&table, k << shift, coarse + 2 * k);
  return table;
}

static void store_part(void *out, int64_t at, size_t size, double part) {
  if (size == sizeof(float))
    ((float *)out)[at] = (float)part;
  else
    ((double *)out)[at] = part;
}

static double load_part(const void *in, int64_t at, size_t size) {
  return size == sizeof(float) ? ((const float *)in)[at] : ((const double *)in)[at];
}

void roots_write(const root_table *table, int64_t step, int64_t count, size_t size, void *out,
                 int64_t pitch, int64_t gap) {
  int64_t mask = (INT64_C(1) << table->shift) - 1;
  for (int64_t i = 0, power = 0; i < count; i++, power += step) {
    const double *a = table->coarse + 2 * (power >> table->shift),
                 *b = table->fine + 2 * (power & mask);
    double re = a[0] * b[0] - a[1] * b[1], im = a[0] * b[1] + a[1] * b[0];
    store_part(out, i * pitch, size, re);
    store_part(out, i * pitch + gap, size, im);
  }
}

void roots_write_circle(const root_table *table, int64_t count, size_t size, void *out) {
  int64_t period = count % 4 ? count : count / 4;
  double sign = table->is_inverse ? 1 : -1;
  roots_write(table, table->length / count, period, size, out, 2, 1);
  for (int64_t k = period; k < count; k++) {
    store_part(out, 2 * k, size, -sign * load_part(out, 2 * (k - period) + 1, size));
    store_part(out, 2 * k + 1, size, sign * load_part(out, 2 * (k - period), size));
  }
}
