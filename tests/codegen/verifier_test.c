/* What the verifier refuses. Each test spoils a sound function in one place. */
#include "tests/codegen/helpers.h"

typedef struct sample {
  ssa f;
  ssa_value index, loaded, inner, sum;
  ssa_instruction *store;
} sample;

/* out[1] = in[index] + in[index], or the square of that if the index is negative. */
static sample *new_sample(const char *isa) {
  sample *s = NEW(scratch(), sample);
  ssa *f = &s->f;
  ssa_start(f, processor_for(isa_choose(isa)));
  uint32_t in = ssa_new_area(f, (ssa_area){ssa_new_argument(f), .size = 16, .unit = 4});
  uint32_t out = ssa_new_area(f, (ssa_area){ssa_new_argument(f), .size = 8, .unit = 4});
  s->index = ssa_new_argument(f);
  s->loaded = ssa_load(f, SSA_INT, (ssa_place){in, s->index, 0}, false);
  ssa_value merged = s->sum = ssa_binary(f, SSA_ADD, s->loaded, s->loaded);
  ssa_if(f, ssa_compare(f, IS_LESS, s->index, ssa_constant(f, SSA_WORD, 0)));
  merged = s->inner = ssa_binary(f, SSA_MULTIPLY, merged, merged);
  ssa_else(f);
  ssa_end(f, &merged, &s->sum, 1);
  ssa_store(f, (ssa_place){out, 0, 1}, merged);
  s->store = &f->values.at[f->values.count - 1];
  return s;
}

static hlo_error *verified(sample *s) {
  trap attempt;
  TRY (attempt) ssa_verify(&s->f);
  return trap_end(&attempt);
}

FOR_EACH_ISA(verifier, an_unknown_index_is_clamped) {
  const machine_code *code = machine_code_new(scratch(), &new_sample(isa)->f, SIZE_MAX);
  hlo_literal *in = literal_guarded(literal_adopt(literal_of("s32[4] {1, 2, 3, 4}")), true);
  const int64_t cases[][2] = {{0, 2}, {3, 8}, {4, 8}, {INT64_MAX, 8}, {-1, 64}};
  void *state = arena_allocate(scratch(), code->state_size, 1);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    int32_t out[2] = {0};
    *machine_argument(state, 1) = (int64_t)(intptr_t)in->data;
    *machine_argument(state, 2) = (int64_t)(intptr_t)out;
    *machine_argument(state, 3) = cases[i][0];
    cr_expect_eq(machine_code_run(code, state, NULL), 0);
    cr_expect_eq(out[1], cases[i][1]);
  }
}

FOR_EACH_ISA(verifier, refuses_accesses_outside_an_area) {
  sample *s = new_sample(isa);
  s->f.values.at[s->loaded].in[1] = s->index;
  FAILS(verified(s), "out of bounds");
  s = new_sample(isa);
  s->f.values.at[s->loaded].number = 4;
  FAILS(verified(s), "out of bounds");
  s = new_sample(isa);
  s->store->number = 5;
  FAILS(verified(s), "out of bounds");
  s = new_sample(isa);
  s->store->in[0] = s->index;
  FAILS(verified(s), "out of bounds");
}

/* out[i] = i, for i below 4. Returns the loop's exit. */
static ssa_instruction *add_counting(sample *s) {
  ssa *f = &s->f;
  uint32_t out = ssa_new_area(f, (ssa_area){ssa_new_argument(f), .size = 32, .unit = 8});
  ssa_value phi = ssa_constant(f, SSA_WORD, 0);
  ssa_loop(f, &phi, 1);
  ssa_value i = ssa_exit_unless_below(f, phi, 4), next = ssa_with_number(f, SSA_ADD, i, 1);
  ssa_store(f, (ssa_place){out, i, 0}, i);
  cr_expect_eq(f->values.at[f->values.count - 1].in[1], i, "the counter was clamped");
  ssa_repeat(f, &phi, &next, 1);
  return &f->values.at[i - 1];
}

FOR_EACH_ISA(verifier, trusts_a_counter_only_after_its_test) {
  sample *s = new_sample(isa);
  add_counting(s);
  OK(verified(s));
  s = new_sample(isa);
  add_counting(s)->condition = IS_LESS;
  FAILS(verified(s), "a test that is missing");
}

FOR_EACH_ISA(verifier, refuses_malformed_code) {
  sample *s = new_sample(isa);
  s->store->in[2] = s->inner;
  FAILS(verified(s), "may not have been computed");
  s = new_sample(isa);
  s->f.values.at[s->sum].in[1] = s->index;
  FAILS(verified(s), "wrong type");
  s = new_sample(isa);
  s->f.values.at[s->sum].op = SSA_HIGH_SIGNED;
  FAILS(verified(s), "no encoding");
  s = new_sample(isa);
  ssa_call(&s->f, &(tile_kernel){0}, (ssa_value[4]){s->index}, 1);
  FAILS(verified(s), "no checked address");
  ssa_loop(&(s = new_sample(isa))->f, NULL, 0);
  FAILS(verified(s), "open");
}
