/* Plans a module once, and runs it in workspaces that are kept between runs. */
#include "interp/fast/fast.h"

#include "hlo/base/memory.h"
#include "interp/fast/graph/lower.h"
#include "interp/fast/run/program.h"

/* Runs at once beyond this many make a workspace each time. */
enum { KEPT_WORKSPACES = 64 };

struct fast_plan {
  program program;
  const hlo_computation *entry;
  int threads;
  _Atomic(workspace *) idle[KEPT_WORKSPACES];
};

static void free_workspaces(void *object) {
  fast_plan *plan = object;
  for (size_t i = 0; i < KEPT_WORKSPACES; i++) workspace_free(atomic_load(&plan->idle[i]));
}

fast_plan *fast_compile(arena *memory, const hlo_module *module,
                        const hlo_compile_options *options) {
  fast_plan *plan = NEW(memory, fast_plan);
  arena_defer(memory, free_workspaces, plan);
  plan->entry = module->entry;
  plan->threads = threads_choose(options->threads);
  plan->program.graph = (graph){.memory = memory,
                                .isa = isa_choose(options->isa),
                                .registry = options->registry,
                                .strict = options->strict != 0};
  graph_of_module(&plan->program.graph, module);
  graph_fuse(&plan->program.graph);
  program_schedule(&plan->program, plan->threads);
  return plan;
}

typedef struct loan {
  fast_plan *plan;
  workspace *w;
} loan;

static void end_loan(void *object) {
  loan *lent = object;
  threads_rest();
  workspace_clear(lent->w, &lent->plan->program);
  for (size_t i = 0; i < KEPT_WORKSPACES; i++) {
    workspace *none = NULL;
    if (atomic_compare_exchange_strong(&lent->plan->idle[i], &none, lent->w)) return;
  }
  workspace_free(lent->w);
}

/* A workspace that is the caller's until scratch() is freed. */
static workspace *borrow_workspace(fast_plan *plan, run_context *run) {
  memory_charge(workspace_size(&plan->program));
  loan *lent = NEW(scratch(), loan);
  lent->plan = plan;
  for (size_t i = 0; !lent->w && i < KEPT_WORKSPACES; i++)
    if (atomic_load_explicit(&plan->idle[i], memory_order_relaxed))
      lent->w = atomic_exchange(&plan->idle[i], NULL);
  if (!lent->w) lent->w = workspace_new(&plan->program);
  workspace *w = lent->w;
  arena_defer(scratch(), end_loan, lent);
  if (!w->pool) w->pool = pool_new();
  pool_start_run(w->pool, run->options.memory_limit);
  w->kernels.run = run;
  w->kernels.threads = plan->threads;
  w->allocating = NULL;
  w->times =
      run->options.profile ? NEW_ARRAY(scratch(), step_time, plan->program.step_count) : NULL;
  return w;
}

typedef VECTOR(const hlo_op *) op_vector;

static void add_origin(op_vector *ops, const node *n) {
  if (n && n->op && (!ops->count || ops->at[ops->count - 1] != n->op)) PUSH(scratch(), *ops, n->op);
}

static op_vector origins_of(const node *n) {
  op_vector ops = {0};
  const group *fused = n->group && n == n->group->members.at[0] ? n->group : NULL;
  if (fused && runs_as_epilogue(fused)) add_origin(&ops, fused->producer);
  for (size_t i = fused ? fused->members.count : 0; i-- > 0;)
    add_origin(&ops, fused->members.at[i]);
  add_origin(&ops, n);
  return ops;
}

static void report_profile(const workspace *w, const sequence *steps) {
  const hlo_run_options *options = &w->kernels.run->options;
  for (size_t i = 0; i < steps->count; i++) {
    const step *s = &steps->at[i];
    for (size_t part = 0; part < step_part_count(s); part++)
      report_profile(w, (const sequence *)s->detail + part);
    step_time time = w->times[s->index];
    if (!s->kind || !time.calls) continue;
    op_vector ops = origins_of(s->node);
    options->profile(options->context, s->kind, ops.at, ops.count, time.calls, time.seconds);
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

hlo_literal *fast_run(fast_plan *plan, run_context *run, hlo_literal *const *arguments) {
  const program *p = &plan->program;
  workspace *w = borrow_workspace(plan, run);
  run_spend(run, 1);
  outputs_from_literals(w, p->graph.arguments, arguments, plan->entry->parameter_count, true);
  run_naming_op(w, &p->entry);
  node *const *next = p->graph.results.at;
  hlo_literal *result = literal_of_arrays(w, plan->entry->root->shape, &next, literal_handed_over);
  if (w->times) report_profile(w, &p->entry);
  return result;
}
