/* Random loops in both tiers. DYNHLO_TEST_SEEDS="FIRST COUNT" tries others. */
#include "interp/fast/codegen/generator.h"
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

/* What is refused is interpreted, so the tiers would agree if everything were. */
FOR_EACH_ISA(loops, are_mostly_generated_whole) {
  int loops = 0, whole = 0;
  for (uint64_t seed = 0; seed < 100; seed++) {
    arena memory = {0};
    const plan *p = plan_of_module(&memory, held_module(random_loop(seed)),
                                   &(hlo_compile_options){.isa = isa}, 1);
    generator *g = generator_new(&memory, p, "always");
    for (const step *s = p->steps.at; s < p->steps.at + p->steps.count; s++) {
      loops += s->kind == STEP_LOOP;
      whole += s->kind == STEP_LOOP && generator_loop(g, s)->passes;
    }
    arena_free(&memory);
  }
  cr_expect_gt(2 * whole, loops, "%d of %d", whole, loops);
}

/* Ten times, low = min(low, x) + 3 and high = max(x, high) - 3, where both wrap. */
FOR_EACH_ISA(loops, carry_an_extreme_plus_a_constant) {
  hlo_module *module = held_module(
      "more { s = (s8[], s32[], s32[], s32[]) parameter(0)\n i = s8[] get-tuple-element(s), "
      "index=0\n"
      " n = s8[] constant(10)\n ROOT c = pred[] compare(i, n), direction=LT }\n"
      "step { s = (s8[], s32[], s32[], s32[]) parameter(0)\n i = s8[] get-tuple-element(s), "
      "index=0\n"
      " x = s32[] get-tuple-element(s), index=1\n low = s32[] get-tuple-element(s), index=2\n"
      " high = s32[] get-tuple-element(s), index=3\n one = s8[] constant(1)\n"
      " up = s32[] constant(3)\n down = s32[] constant(-3)\n k = s8[] add(i, one)\n"
      " a = s32[] minimum(low, x)\n b = s32[] maximum(x, high)\n l = s32[] add(a, up)\n"
      " h = s32[] add(b, down)\n ROOT r = (s8[], s32[], s32[], s32[]) tuple(k, x, l, h) }\n"
      "ENTRY e { x = s32[] parameter(0)\n y = s32[] parameter(1)\n zero = s8[] constant(0)\n"
      " a = (s8[], s32[], s32[], s32[]) tuple(zero, x, y, y)\n"
      " ROOT w = (s8[], s32[], s32[], s32[]) while(a), condition=more, body=step }");
  const int32_t edges[] = {INT32_MIN, INT32_MIN + 2, -7, 0, 7, INT32_MAX - 2, INT32_MAX};
  for (size_t i = 0; i < COUNT_OF(edges); i++)
    for (size_t j = 0; j < COUNT_OF(edges); j++) {
      hlo_literal *arguments[] = {literal_adopt(literal_of(FORMAT("s32[] %d", edges[i]))),
                                  literal_adopt(literal_of(FORMAT("s32[] %d", edges[j])))};
      const char *fault =
          tiers_difference(module, (hlo_compile_options){.isa = isa}, arguments, NULL);
      cr_expect_null(fault, "%d and %d: %s", edges[i], edges[j], fault);
    }
}
