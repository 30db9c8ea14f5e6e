#include "tests/codegen/helpers.h"

#include <stdio.h>
#include <string.h>

static void run_if_generated(void (*body)(const char *isa), const char *isa, int *runs) {
  if (!processor_for(isa_choose(isa))) return;
  ++*runs;
  body(isa);
}

void for_each_isa(void (*body)(const char *isa)) {
  static const char *const names[] = {"avx512", "avx2", "portable"};
  static int runs;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    int before = runs;
    trap attempt;
    TRY (attempt) run_if_generated(body, names[i], &runs);
    hlo_error *error = trap_end(&attempt);
    if (runs > before) OK(error);
    hlo_error_free(error);
  }
  if (!runs) cr_skip_test("no code is generated for this processor");
}

hlo_module *held_module(const char *text) {
  hlo_module *module = module_of(text);
  module_hold(scratch(), module);
  hlo_module_release(module);
  return module;
}

size_t executable_bytes(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  cr_assert(maps);
  size_t total = 0, start, end;
  char line[1024], rights[5];
  while (fgets(line, sizeof line, maps)) {
    if (strpbrk(line, "/[") || sscanf(line, "%zx-%zx %4s", &start, &end, rights) != 3 ||
        rights[2] != 'x')
      continue;
    cr_assert_neq(rights[1], 'w', "%s", line);
    total += end - start;
  }
  fclose(maps);
  return total;
}
