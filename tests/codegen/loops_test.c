/* Random loops in both tiers. DYNHLO_TEST_SEEDS="FIRST COUNT" tries others. */
#include "tests/codegen/helpers.h"
#include "tests/codegen/random_loop.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static hlo_literal *random_state(uint64_t *seed, const hlo_shape *shape) {
  hlo_literal **parts = NEW_ARRAY(scratch(), hlo_literal *, shape->count);
  for (size_t i = 0; i < shape->count; i++) {
    const hlo_shape *part = shape->elements[i];
    parts[i] = literal_adopt(random_literal(seed, part->type, part->dims, (size_t)part->rank));
  }
  return literal_tuple(parts, shape->count);
}

FOR_EACH_ISA(loops, give_the_same_bits_in_both_tiers) {
  uint64_t first = 0, count = 400;
  const char *seeds = getenv("DYNHLO_TEST_SEEDS");
  if (seeds) cr_assert_eq(sscanf(seeds, "%" SCNu64 " %" SCNu64, &first, &count), 2);
  for (uint64_t seed = first; seed < first + count; seed++) {
    arena_mark mark = arena_position(scratch());
    const char *text = random_loop(seed);
    if (count == 1) fprintf(stderr, "%s\n", text);
    hlo_module *module = held_module(text);
    hlo_literal *state = random_state(&(uint64_t){seed}, module->entry->parameters[0]->shape);
    const char *fault =
        tiers_difference(module, (hlo_compile_options){.threads = 1, .isa = isa}, &state, NULL);
    if (fault) cr_expect_fail("seed %" PRIu64 " on %s: %s", seed, isa, fault);
    arena_rewind(scratch(), mark);
  }
}
