#include "interp/fast/graph/lower.h"
#include "interp/fast/plan/planner.h"

const plan *plan_of_module(arena *memory, const hlo_module *module,
                           const hlo_compile_options *options, int threads) {
  arena_mark before_graph = arena_position(scratch());
  graph g = {.kept = memory,
             .isa = isa_choose(options->isa),
             .registry = options->registry,
             .strict = options->strict != 0};
  planner p = {.g = &g, .memory = memory, .made = NEW(memory, plan)};
  p.made->isa = g.isa;

  graph_of_module(&g, module);
  graph_mark_used(&g);
  graph_pack_constants(&g, threads);
  p.fused = fuse(&g);
  place(&p);
  schedule(&p);
  find_lifetimes(memory, p.made);

  arena_rewind(scratch(), before_graph);
  return p.made;
}
