#include "interp/fast/kernels/isa.h"

#include <stdlib.h>

#ifdef __x86_64__
/* Every processor with AVX2 and FMA has F16C too. */
static bool has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

const kernel_isa *isa_choose(const char *name) {
  if (!name) name = getenv("DYNHLO_ISA");
  struct {
    const char *name;
    const kernel_isa *isa; /* NULL if the processor lacks it. */
  } choices[] = {{"avx512", NULL}, {"avx2", NULL}, {"portable", &portable_isa}};
#ifdef __x86_64__
  if (has_avx512()) choices[0].isa = &avx512_isa;
  if (has_avx2()) choices[1].isa = &avx2_isa;
#endif
  for (size_t i = 0; i < COUNT_OF(choices); i++) {
    if (name && *name ? strcmp(name, choices[i].name) != 0 : !choices[i].isa) continue;
    if (!choices[i].isa) fail(HLO_UNSUPPORTED, "this processor cannot run the %s kernels", name);
    return choices[i].isa;
  }
  fail(HLO_INVALID, "unknown instruction set `%s`; choose avx512, avx2 or portable", name);
}

const char *isa_name(const kernel_isa *isa) { return isa->name; }
