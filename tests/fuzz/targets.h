/* The fuzz targets. Each takes any bytes, and aborts if the library misbehaves on them. */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include "dynhlo/dynhlo.h"

typedef struct fuzz_target {
  const char *name; /* Also the folder under data/ that holds its findings. */
  void (*run)(const uint8_t *bytes, size_t size);
  int is_text;
} fuzz_target;

/* Ends with a NULL name. */
extern const fuzz_target fuzz_targets[];

/* Runs a target under a memory limit, as a careful host would. */
void fuzz_once(const fuzz_target *target, const uint8_t *bytes, size_t size);

/* Aborts with the error's message, if there is one that is not about a limit. */
void forbid(hlo_error *error, const char *doing);

/* Runs a module on both engines, and holds them to each other and to value inference. */
void run_and_compare(const hlo_module *module, uint64_t seed);

/* Pads a module, unless that is refused, and holds the result to the module's own. */
void pad_and_compare(const hlo_module *module, uint64_t seed);

#endif
