#include "interp/fast/codegen/generator.h"

#include "hlo/base/memory.h"
#include "interp/fast/kernels/strides.h"
#include "interp/fast/plan/routines.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_CODE_BYTES = 8 << 20 };

/* Code is made once interpreting has taken about as long as making it would: after a fixed amount
 * of work, and some for each step or instruction. */
enum { HOT_STEPS = 10000, HOT_PASSES = 64, HOT_TILE_WORK = 1 << 19, HOT_ELEMENTS = 1 << 15 };

/* What binding a chain and calling its kernels cost, in elements. */
enum { CHAIN_OVERHEAD = 128 };

/* Shorter runs of steps, or of a chain's instructions, gain nothing. */
enum { SHORTEST_PASSAGE = 3, SHORTEST_SEGMENT = 2 };

typedef enum generation_mode { WHEN_HOT, NEVER, ALWAYS, MIDWAY } generation_mode;

typedef struct tier {
  _Atomic(const void *) code; /* `no_code` if none could be made. */
  _Atomic int64_t work;       /* Counts may be lost between threads. */
} tier;

static const char no_code;

struct generator {
  const plan *plan;
  const processor *target;
  generation_mode mode;
  tier (*tiers)[2]; /* By step and form. The entry's follow the steps'. */
  atomic_flag is_busy;
  /* Only the run that has set that may touch these. */
  arena memory;
  size_t bytes_left;
  bool is_forbidden;
  const slot_uses *uses;
};

static generation_mode mode_named(const char *name) {
  static const char *const names[] = {"hot", "off", "always", "midway"};
  if (!name) name = getenv("DYNHLO_CODEGEN");
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (!name || !*name || !strcmp(name, names[i])) return (generation_mode)i;
  fail(HLO_INVALID, "unknown codegen mode `%s`; choose hot, off, always or midway", name);
}

static void free_code(void *object) { arena_free(&((generator *)object)->memory); }

generator *generator_new(arena *memory, const plan *p, const char *mode) {
  generator made = {p, processor_for(p->isa), mode_named(mode), .bytes_left = MAX_CODE_BYTES};
  if (made.mode == NEVER || !made.target) return NULL;
  made.tiers = arena_allocate(memory, p->step_count + 1, sizeof *made.tiers);
  generator *g = arena_copy(memory, &made, 1, sizeof made);
  atomic_flag_clear(&g->is_busy);
  arena_defer(memory, free_code, g);
  return g;
}

static void note_reader(slot_uses *uses, const array_ref *read, uint32_t index) {
  if (read->slot == NOWHERE) return;
  if (index < uses[read->slot].first) uses[read->slot].first = index;
  if (index > uses[read->slot].last) uses[read->slot].last = index;
}

static void note_uses(slot_uses *uses, sequence steps) {
  for (const step *s = steps.at; s < steps.at + steps.count; s++) {
    for (size_t i = 0; i < s->in_count; i++) note_reader(uses, &s->in[i], s->index);
    if (s->is_move && s->out_count && !uses[s->out->slot].first_move)
      uses[s->out->slot].first_move = s;
    for (size_t part = 0; part < s->part_count; part++) note_uses(uses, s->parts[part]);
  }
}

static void find_uses(generator *g) {
  const plan *p = g->plan;
  slot_uses *uses = NEW_ARRAY(&g->memory, slot_uses, p->slot_count);
  for (size_t i = 0; i < p->slot_count; i++) uses[i].first = UINT32_MAX;
  note_uses(uses, p->steps);
  for (size_t i = 0; i < p->result_count; i++) note_reader(uses, &p->results[i], UINT32_MAX);
  g->uses = uses;
}

typedef const void *maker(generator *g, void *request);

static void make_into(const void **made, maker *make, generator *g, void *request) {
  *made = make(g, request);
}

/* NULL, with all that it took given back, if what is asked for cannot be generated. */
static const void *attempt(generator *g, maker *make, void *request) {
  const void *made = NULL;
  if (g->is_forbidden || !g->bytes_left) return NULL;
  arena_mark mark = arena_position(&g->memory);
  size_t bytes_left = g->bytes_left;
  trap trial;
  TRY (trial) make_into(&made, make, g, request);
  hlo_error *error = trap_end(&trial);
  if (!error && made) return made;
  arena_rewind(&g->memory, mark);
  g->bytes_left = bytes_left;
  if (error && hlo_error_code(error) != HLO_UNSUPPORTED && hlo_error_code(error) != HLO_LIMIT)
    raise_error(error);
  hlo_error_free(error);
  return NULL;
}

static const void *make_passage(generator *g, void *request) {
  const passage *made = passage_new(request);
  g->is_forbidden = !made->code;
  if (made->code) g->bytes_left -= made->code->mapped_size;
  return made->code ? made : NULL;
}

static translation_request request_for(generator *g, sequence steps, const step *loop) {
  if (!g->uses) find_uses(g);
  return (translation_request){g->plan,       g->target, g->uses, &g->memory,
                               g->bytes_left, steps,     loop,    0};
}

static bool is_worth_a_passage(const generator *g, sequence steps) {
  if (g->mode != WHEN_HOT || steps.count >= SHORTEST_PASSAGE) return steps.count;
  for (size_t i = 0; i < steps.count; i++)
    if (steps.at[i].kind == STEP_CHAIN || steps.at[i].part_count) return true;
  return false;
}

/* For as many of the first steps as can be generated together. */
static const passage *longest_passage(generator *g, sequence steps) {
  while (is_worth_a_passage(g, steps)) {
    translation_request request = request_for(g, steps, NULL);
    const passage *made = attempt(g, make_passage, &request);
    if (made) return made;
    steps.count = request.reached < steps.count ? request.reached : steps.count / 2;
  }
  return NULL;
}

static sequence with_passages(generator *g, sequence steps) {
  VECTOR(step) made = {0};
  while (steps.count) {
    const passage *first = longest_passage(g, steps);
    step next = first ? (step){.routine = ROUTINE_PASSAGE, .parts = &first->steps} : *steps.at;
    if (!first && next.kind == STEP_BRANCH) {
      sequence *arms = NEW_ARRAY(&g->memory, sequence, next.part_count);
      for (size_t i = 0; i < next.part_count; i++) arms[i] = with_passages(g, next.parts[i]);
      next.parts = arms;
    }
    PUSH(scratch(), made, next);
    size_t taken = first ? first->steps.count : 1;
    steps = (sequence){steps.at + taken, steps.count - taken};
  }
  return (sequence){arena_copy(&g->memory, made.at, made.count, sizeof *made.at), made.count};
}

static const void *make_loop(generator *g, void *request) {
  const step *loop = request;
  generated_loop *made = NEW(&g->memory, generated_loop);
  translation_request whole = request_for(g, (sequence){0}, loop);
  made->passes = attempt(g, make_passage, &whole);
  for (int part = 0; part < LOOP_PARTS; part++) {
    bool repeats = part == LOOP_TEST || part == LOOP_BODY;
    made->parts[part] =
        repeats && !made->passes ? with_passages(g, loop->parts[part]) : loop->parts[part];
  }
  return made;
}

static const void *make_entry(generator *g, void *request) {
  sequence steps = with_passages(g, *(const sequence *)request);
  return arena_copy(&g->memory, &steps, 1, sizeof steps);
}

static const void *make_segments(generator *g, void *request) {
  (void)g;
  return segmented_chain_new(request);
}

static const void *make_chain(generator *g, void *request) {
  const void *made = attempt(g, make_segments, request);
  g->is_forbidden |= ((const segment_request *)request)->is_forbidden;
  return made;
}

/* The code outlives the run, so it counts against no run's memory. */
static const void *generate(generator *g, tier *counted, maker *make, void *request) {
  if (atomic_flag_test_and_set_explicit(&g->is_busy, memory_order_acquire)) return NULL;
  memory_budget *budget = memory_use_budget(NULL);
  const void *made = atomic_load(&counted->code);
  trap trial;
  TRY (trial)
    if (!made) make_into(&made, make, g, request);
  hlo_error *error = trap_end(&trial);
  memory_use_budget(budget);
  if (error || !made) made = &no_code;
  atomic_store_explicit(&counted->code, made, memory_order_release);
  atomic_flag_clear_explicit(&g->is_busy, memory_order_release);
  if (g->mode != WHEN_HOT) raise_if(error);
  hlo_error_free(error);
  return made;
}

/* Midway, the third time is hot. */
static bool turns_hot(const generator *g, tier *counted, int64_t work, int64_t threshold) {
  if (g->mode == MIDWAY) work = 1, threshold = 3;
  work += atomic_load_explicit(&counted->work, memory_order_relaxed);
  atomic_store_explicit(&counted->work, lesser(work, threshold), memory_order_relaxed);
  return g->mode == ALWAYS || work >= threshold;
}

static const void *code_for_steps(generator *g, tier *counted, int64_t count, maker *make,
                                  const void *request) {
  const void *code = atomic_load_explicit(&counted->code, memory_order_acquire);
  if (!code && turns_hot(g, counted, count, HOT_STEPS + HOT_PASSES * count))
    code = generate(g, counted, make, (void *)request);
  return code == &no_code ? NULL : code;
}

const generated_loop *generator_loop(generator *g, const step *loop) {
  return code_for_steps(g, g->tiers[loop->index], 1 + loop->count, make_loop, loop);
}

const sequence *generator_entry(generator *g) {
  const plan *p = g->plan;
  return code_for_steps(g, g->tiers[p->step_count], (int64_t)p->step_count, make_entry, &p->steps);
}

const segmented_chain *generator_chain(generator *g, const step *s, int form, int64_t elements) {
  tier *counted = &g->tiers[s->index][form];
  const void *code = atomic_load_explicit(&counted->code, memory_order_acquire);
  if (!code && turns_hot(g, counted, lesser(elements, INT32_MAX) + CHAIN_OVERHEAD,
                         HOT_ELEMENTS + HOT_TILE_WORK / (int64_t)s->chain->length)) {
    segment_request request = {g->plan,
                               g->target,
                               &g->memory,
                               &g->bytes_left,
                               s->chain,
                               form,
                               .shortest = g->mode == WHEN_HOT ? SHORTEST_SEGMENT : 1};
    code = generate(g, counted, make_chain, &request);
  }
  return code == &no_code ? NULL : code;
}
