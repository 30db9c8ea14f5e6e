/* Plans as text, and what the verifier makes of damaged ones. */
#include "interp/fast/plan/chain.h"
#include "tests/fast/measured.h"

#include <string.h>

static const char *const doubling =
    "test { s = (s32[], f32[<=500]) parameter(0)  i = get-tuple-element(s), index=0"
    "  n = s32[] constant(20)  ROOT go = compare(i, n), direction=LT }"
    "body { s = (s32[], f32[<=500]) parameter(0)  i = get-tuple-element(s), index=0"
    "  x = get-tuple-element(s), index=1  one = s32[] constant(1)  j = add(i, one)"
    "  r = reverse(x), dimensions={0}  y = add(x, r)  ROOT t = tuple(j, y) }"
    "ENTRY main { x = f32[<=500] parameter(0)  zero = s32[] constant(0)  s = tuple(zero, x)"
    "  w = while(s), condition=test, body=body  ROOT y = get-tuple-element(w), index=1 }";

Test(plan, is_printed_with_its_loops_and_chains) {
  hlo_module *module = module_of(doubling);
  hlo_executable *executable;
  char *text;
  OK(hlo_compile(module, NULL, &executable));
  OK(hlo_executable_plan(executable, &text));
  const char *at = text;
  const char *const parts[] = {
      "= arguments\n",        "loop pred[] a", "  test:\n",        "small compare s32[] a",
      ", s32[] 20  # go\n",   "  body:\n",     "= elementwise [t", "{-1}\n",
      "v2 = add v0, v1 -> a", "  exit:\n",     "return f32[t"};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    cr_assert_not_null(at = strstr(at, parts[i]), "no %s in:\n%s", parts[i], text);
  hlo_free(text);
  hlo_executable_release(executable);
  hlo_module_release(module);
}

Test(plan, the_reference_has_none) {
  hlo_module *module = module_of(doubling);
  hlo_compile_options options = {sizeof options, .engine = HLO_ENGINE_REFERENCE};
  hlo_executable *executable;
  char *text;
  OK(hlo_compile(module, &options, &executable));
  hlo_error *error = hlo_executable_plan(executable, &text);
  cr_expect(error && strstr(hlo_error_message(error), "reference") && !text);
  hlo_error_free(error);
  hlo_executable_release(executable);
  hlo_module_release(module);
}

static step *find_step(sequence steps, step_kind kind) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++) {
    if (s->kind == kind) return (step *)s;
    for (size_t p = 0; p < s->part_count; p++)
      if (find_step(s->parts[p], kind)) return find_step(s->parts[p], kind);
  }
  return NULL;
}

typedef enum damage {
  NONE,
  EARLY_RELEASE,
  STATE_NOT_CARRIED,
  UNSET_TERM,
  WRONG_PLACE,
  TOO_MANY_ELEMENTS,
  LATE_OPERAND,
  DAMAGE_COUNT
} damage;

static void verify_damaged(const hlo_module *module, damage how) {
  const plan *p = plan_of_module(inner_arena(), module, &(hlo_compile_options){0}, 1);
  step *fused = find_step(p->steps, STEP_CHAIN), *small = find_step(p->steps, STEP_COMPUTE);
  const step *loop = find_step(p->steps, STEP_LOOP);
  if (how == EARLY_RELEASE) fused->released = &fused->out->slot, fused->released_count = 1;
  if (how == STATE_NOT_CARRIED)
    ((array_ref *)find_step(loop->parts[LOOP_BODY], STEP_SHARE)->out)->slot = fused->out->slot;
  if (how == UNSET_TERM) find_step(p->steps, STEP_SUM)->target = fused->out->dims[0];
  if (how == WRONG_PLACE) ((array_ref *)small->in)->frame += 4;
  if (how == TOO_MANY_ELEMENTS) small->count++;
  if (how == LATE_OPERAND) ((instruction *)fused->chain->code)[2].operands[0] = 2;
  plan_verify(p);
}

Test(plan, the_verifier_finds_damage) {
  hlo_module *module = module_of(doubling);
  for (damage how = NONE; how < DAMAGE_COUNT; how++) {
    trap attempt;
    TRY (attempt) verify_damaged(module, how);
    hlo_error *error = trap_end(&attempt);
    cr_expect_eq(error && strstr(hlo_error_message(error), "unsound"), how != NONE, "damage %d",
                 how);
    hlo_error_free(error);
  }
  hlo_module_release(module);
}
