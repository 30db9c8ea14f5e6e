/* Packs constant weights while compiling. */
#include "hlo/base/memory.h"
#include "interp/fast/graph/graph.h"

enum { PACKS_PER_CONSTANT = 4, MIN_PACKED_ELEMENTS = 1 << 18 };

static void *allocate_in(void *memory, size_t size) {
  void *allocated = memory_allocate(size);
  arena_defer(memory, memory_free, allocated);
  return allocated;
}

static void pack_constant(graph *g, node *n, int threads) {
  const array_kernel *kernel = n->data;
  array_view operand;
  array_static_view(n->inputs[0], &operand);
  operand.data = (void *)array_constant_data(n->inputs[0]);
  void *packed = allocate_in(g->kept, (size_t)n->dims[0]->number);
  run_context run = {0};
  kernel->pack(kernel, &(kernel_context){&run, g->isa, threads, allocate_in, scratch()}, &operand,
               packed);
  threads_rest();
  n->kind = NODE_CONSTANT;
  n->data = packed;
}

static int64_t static_count(const node *n) { return terms_static_count(n->dims, n->rank); }

/* Packs what it can now. Any number of products may read one constant, each in its own way, so
 * what would outgrow the constants is left to the run, which holds it for a short time only. */
void graph_pack_constants(graph *g, int threads) {
  int64_t allowance = MIN_PACKED_ELEMENTS;
  for (size_t i = 0; i < g->used.count; i++)
    if (g->used.at[i]->kind == NODE_CONSTANT)
      allowance += PACKS_PER_CONSTANT * static_count(g->used.at[i]);
  for (size_t i = 0; i < g->used.count; i++) {
    node *n = g->used.at[i];
    if (n->kind != NODE_PACK || !array_constant_data(n->inputs[0]) ||
        static_count(n->inputs[0]) > allowance)
      continue;
    allowance -= static_count(n->inputs[0]);
    pack_constant(g, n, threads);
  }
}
