/* The powers of a root of unity, each as the product of a coarse and a fine one. */
#ifndef INTERP_FAST_KERNELS_ROOTS_H
#define INTERP_FAST_KERNELS_ROOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct root_table {
  int64_t length;
  int shift; /* There are 2^shift fine ones. */
  bool is_inverse;
  const double *fine, *coarse;
} root_table;

/* How many doubles the table of a length takes: a few times its square root. */
int64_t root_table_count(int64_t length);
root_table root_table_in(double *memory, int64_t length, bool is_inverse);

/* Writes the powers 0, step, 2 * step and so on, which must stay below the length. Parts have
 * `size` bytes; real ones lie `pitch` parts apart, and each imaginary one `gap` after its own. */
void roots_write(const root_table *table, int64_t step, int64_t count, size_t size, void *out,
                 int64_t pitch, int64_t gap);

/* Writes all the roots of a divisor of the length, as complex elements; exact at quarter turns. */
void roots_write_circle(const root_table *table, int64_t count, size_t size, void *out);

#endif
