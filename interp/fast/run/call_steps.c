/* The steps that call a kernel or the reference. */
#include "hlo/base/memory.h"
#include "interp/custom_calls/custom_call.h"
#include "interp/fast/graph/lower.h"
#include "interp/fast/run/program.h"
#include "interp/reference/reference.h"

static void view_results(workspace *w, const node *n, array_view *results, char *first) {
  int64_t dims[MAX_RANK], count = terms_count(w, n->dims, n->rank);
  for (int d = 0; d < n->rank; d++) dims[d] = term_value(w, n->dims[d]);
  if (!n->outputs)
    view_set_dense(results, first ? first : array_allocate(w, n), n->type, dims, n->rank);
  for (size_t i = 0; i < n->output_count; i++) {
    const node *output = n->outputs[i];
    void *data = output->is_used ? array_allocate(w, output)
                                 : workspace_temporary(w, (size_t)count * type_size(output->type));
    view_set_dense(&results[i], data, output->type, dims, n->rank);
  }
}

void call_kernel(workspace *w, const node *n, kernel_call *call, char *result) {
  const array_kernel *kernel = n->data;
  const node *packed =
      n->input_count > n->op->operand_count ? n->inputs[n->op->operand_count] : NULL;
  size_t count = n->op->operand_count + (n->outputs ? n->output_count : 1);
  array_view few[4], *views = few;
  if (count > COUNT_OF(few)) views = workspace_temporary(w, count * sizeof *views);
  for (size_t i = 0; i < n->op->operand_count; i++) array_view_of(w, n->inputs[i], &views[i]);
  view_results(w, n, views + n->op->operand_count, result);
  call->operands = views;
  call->results = views + n->op->operand_count;
  call->packed = packed ? array_address(w, packed) : NULL;
  kernel->run(kernel, &w->kernels, call);
  call->operands = call->results = NULL;
  release_temporaries(w);
}

static void run_kernel(workspace *w, const step *s) {
  call_kernel(w, s->node, &(kernel_call){0}, array_take_over(w, s, s->node));
}

static bool prepare_small_dot(graph *g, step *s) {
  const node *n = s->node;
  array_view lhs, rhs;
  if (n->op->opcode != OP_DOT || !array_static_view(n->inputs[0], &lhs) ||
      !array_static_view(n->inputs[1], &rhs))
    return false;
  const tile_kernel *kernel = kernel_prepare_small_dot(g->memory, g->isa, n->op, &lhs, &rhs);
  if (kernel) prepare_tile_call(g, s, kernel);
  return kernel;
}

void prepare_kernel(graph *g, step *s) {
  const node *n = s->node;
  const array_kernel *kernel = n->data;
  s->kind = kernel->kind;
  if (prepare_small_dot(g, s)) return;
  s->run = run_kernel;
  node *first = n->inputs[0];
  if (!kernel->works_in_place || n->outputs || !array_is_dense(first) ||
      !terms_equal(first->dims, n->dims, n->rank))
    return;
  for (size_t i = 1; i < n->op->operand_count; i++)
    if (array_base(n->inputs[i]) == array_base(first)) return;
  s->overwritten = first;
}

static void run_pack(workspace *w, const step *s) {
  const array_kernel *kernel = s->node->data;
  array_view operand;
  array_view_of(w, s->node->inputs[0], &operand);
  kernel->pack(kernel, &w->kernels, &operand, array_allocate(w, s->node));
  release_temporaries(w);
}

void prepare_pack(step *s) {
  s->kind = "pack";
  s->run = run_pack;
}

static void *allocate_in(void *memory, size_t size) {
  void *allocated = memory_allocate(size);
  arena_defer(memory, memory_free, allocated);
  return allocated;
}

void pack_constant(graph *g, node *n, int threads) {
  const array_kernel *kernel = n->data;
  array_view operand;
  array_static_view(n->inputs[0], &operand);
  operand.data = (void *)array_constant_data(n->inputs[0]);
  void *packed = allocate_in(g->memory, (size_t)n->dims[0]->number);
  run_context run = {0};
  kernel->pack(kernel, &(kernel_context){&run, g->isa, threads, allocate_in, scratch()}, &operand,
               packed);
  threads_rest();
  n->kind = NODE_CONSTANT;
  n->data = packed;
}

/* Users' callbacks may keep what they are given, so only ops with a size rule borrow. */
static void run_reference(workspace *w, const step *s) {
  const node *n = s->node;
  const hlo_op *op = n->op;
  arena_mark mark = arena_position(scratch());
  hlo_literal **operands = NEW_ARRAY(scratch(), hlo_literal *, op->operand_count);
  node *const *next = n->inputs;
  literal_maker *make =
      op_has_size_rule(op) && !op->callee_count ? literal_borrowed : literal_copied;
  for (size_t i = 0; i < op->operand_count; i++)
    operands[i] = literal_of_arrays(w, operand_shape(op, i), &next, make);
  hlo_literal *result = reference_evaluate(w->kernels.run, op, operands);
  outputs_from_literals(w, n, &result, 1, false);
  arena_rewind(scratch(), mark);
}

/* Only an assertion that fails needs the reference, for its message. */
static void run_assertion(workspace *w, const step *s) {
  if (!*array_address(w, s->node->inputs[0])) run_reference(w, s);
}

void prepare_reference(const graph *g, step *s) {
  bool asserts = custom_call_builtin(s->node->op, g->registry) == TARGET_SHAPE_ASSERTION;
  s->kind = asserts ? "sizes" : "reference";
  s->run = asserts ? run_assertion : run_reference;
}
