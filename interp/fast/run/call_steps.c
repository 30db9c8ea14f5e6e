/* The steps that call a kernel or the reference. */
#include "interp/fast/run/steps.h"
#include "interp/reference/reference.h"

static void view_result(workspace *w, const array_ref *result, char *data, array_view *view) {
  int64_t dims[MAX_RANK], count = terms_count(w, result->dims, result->rank);
  for (int d = 0; d < result->rank; d++) dims[d] = w->terms[result->dims[d]];
  if (!data)
    data = result->slot == NOWHERE ? workspace_temporary(w, (size_t)count * result->element_size)
                                   : array_allocate_elements(w, result, count);
  view_set_dense(view, data, result->type, dims, result->rank);
}

void call_kernel(workspace *w, const step *s, kernel_call *call, char *result) {
  size_t operand_count = s->kernel->is_pattern ? s->in_count : s->op->operand_count;
  size_t count = operand_count + s->out_count;
  array_view few[4], *views = few;
  if (count > COUNT_OF(few)) views = workspace_temporary(w, count * sizeof *views);
  for (size_t i = 0; i < operand_count; i++) array_view_of(w, &s->in[i], &views[i]);
  for (size_t i = 0; i < s->out_count; i++)
    view_result(w, &s->out[i], result, &views[operand_count + i]);
  for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
    call->arguments[i] =
        i < operand_count && s->in[i].slot != NOWHERE ? w->arguments[s->in[i].slot] : NULL;
  call->operands = views;
  call->results = views + operand_count;
  call->packed = s->in_count > operand_count ? array_address(w, &s->in[operand_count]) : NULL;
  s->kernel->run(s->kernel, &w->kernels, call);
  call->operands = call->results = NULL;
  release_temporaries(w);
}

void run_kernel(workspace *w, const step *s) {
  call_kernel(w, s, &(kernel_call){0}, array_take_over(w, s));
}

void run_pack(workspace *w, const step *s) {
  array_view operand;
  array_view_of(w, s->in, &operand);
  s->kernel->pack(s->kernel, &w->kernels, &operand, array_allocate(w, s->out));
  release_temporaries(w);
}

/* Users' callbacks may keep what they are given, so only ops with a size rule borrow. */
void run_reference(workspace *w, const step *s) {
  const hlo_op *op = s->op;
  arena_mark mark = arena_position(scratch());
  hlo_literal **operands = NEW_ARRAY(scratch(), hlo_literal *, op->operand_count);
  const array_ref *next = s->in;
  literal_maker *make =
      op_has_size_rule(op) && !op->callee_count ? literal_borrowed : literal_copied;
  for (size_t i = 0; i < op->operand_count; i++)
    operands[i] = literal_of_arrays(w, operand_shape(op, i), &next, make);
  hlo_literal *result = reference_evaluate(w->kernels.run, op, operands);
  outputs_from_literal(w, s, result);
  arena_rewind(scratch(), mark);
}

/* Only an assertion that fails needs the reference, for its message. */
void run_assert(workspace *w, const step *s) {
  if (!*array_address(w, s->in)) run_reference(w, s);
}
