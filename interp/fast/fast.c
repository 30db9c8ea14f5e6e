/* Plans a module once, and runs it in workspaces that are kept between runs. */
#include "interp/fast/fast.h"

#include "hlo/base/memory.h"
#include "interp/fast/codegen/generator.h"
#include "interp/fast/run/steps.h"

/* Runs at once beyond this many make a workspace each time. */
enum { KEPT_WORKSPACES = 64 };

struct fast_executable {
  const plan *plan;
  generator *generator; /* May be NULL. */
  const hlo_computation *entry;
  int threads;
  _Atomic(workspace *) idle[KEPT_WORKSPACES];
};

static void free_workspaces(void *object) {
  fast_executable *executable = object;
  for (size_t i = 0; i < KEPT_WORKSPACES; i++) workspace_free(atomic_load(&executable->idle[i]));
}

fast_executable *fast_compile(arena *memory, const hlo_module *module,
                              const hlo_compile_options *options) {
  fast_executable *executable = NEW(memory, fast_executable);
  arena_defer(memory, free_workspaces, executable);
  executable->entry = module->entry;
  executable->threads = threads_choose(options->threads);
  executable->plan = plan_of_module(memory, module, options, executable->threads);
  executable->generator = generator_new(memory, executable->plan, options->codegen);
  return executable;
}

void fast_print_plan(const fast_executable *executable, text *out) {
  plan_verify(executable->plan);
  plan_print(out, executable->plan);
}

typedef struct loan {
  fast_executable *executable;
  workspace *w;
} loan;

static void end_loan(void *object) {
  loan *lent = object;
  threads_rest();
  workspace_clear(lent->w);
  for (size_t i = 0; i < KEPT_WORKSPACES; i++) {
    workspace *none = NULL;
    if (atomic_compare_exchange_strong(&lent->executable->idle[i], &none, lent->w)) return;
  }
  workspace_free(lent->w);
}

/* A workspace that is the caller's until scratch() is freed. */
static workspace *borrow_workspace(fast_executable *executable, run_context *run) {
  memory_charge(workspace_size(executable->plan));
  loan *lent = NEW(scratch(), loan);
  lent->executable = executable;
  for (size_t i = 0; !lent->w && i < KEPT_WORKSPACES; i++)
    if (atomic_load_explicit(&executable->idle[i], memory_order_relaxed))
      lent->w = atomic_exchange(&executable->idle[i], NULL);
  if (!lent->w) lent->w = workspace_new(executable->plan);
  workspace *w = lent->w;
  arena_defer(scratch(), end_loan, lent);
  if (!w->pool) w->pool = pool_new();
  pool_start_run(w->pool, run->options.memory_limit);
  w->kernels.run = run;
  w->kernels.threads = executable->threads;
  w->allocating = NULL;
  w->generator = executable->generator;
  w->times =
      run->options.profile ? NEW_ARRAY(scratch(), step_time, executable->plan->step_count) : NULL;
  return w;
}

static void report_profile(const workspace *w, const sequence *steps) {
  const hlo_run_options *options = &w->kernels.run->options;
  for (size_t i = 0; i < steps->count; i++) {
    const step *s = &steps->at[i];
    for (size_t part = 0; part < s->part_count; part++) report_profile(w, &s->parts[part]);
    step_time time = w->times[s->index];
    if (s->part_count || !time.calls) continue;
    size_t count;
    const hlo_op *const *ops = step_origins(s, &count);
    options->profile(options->context, step_label(s), ops, count, time.calls, time.seconds);
  }
}

/* The allocator raises without knowing the op. */
static void run_naming_op(workspace *w, const sequence *steps) {
  trap attempt;
  TRY (attempt) run_sequence(w, steps);
  hlo_error *error = trap_end(&attempt);
  if (!error) return;
  if (!w->allocating) raise_error(error);
  arena_defer(scratch(), (void (*)(void *))hlo_error_free, error);
  fail_at(w->allocating, hlo_error_code(error), "%s", hlo_error_message(error));
}

hlo_literal *fast_run(fast_executable *executable, run_context *run,
                      hlo_literal *const *arguments) {
  const plan *p = executable->plan;
  workspace *w = borrow_workspace(executable, run);
  run_spend(run, 1);
  bind_arguments(w, arguments, executable->entry->parameter_count);
  const sequence *generated = w->generator && !w->times ? generator_entry(w->generator) : NULL;
  run_naming_op(w, generated ? generated : &p->steps);
  const array_ref *next = p->results;
  hlo_literal *result =
      literal_of_arrays(w, executable->entry->root->shape, &next, literal_handed_over);
  if (w->times) report_profile(w, &p->steps);
  return result;
}
