#include "interp/fast/kernels/comparator.h"

typedef struct sort_kernel {
  array_kernel kernel;
  const hlo_op *op;
  const comparator *keys;
} sort_kernel;

typedef struct sort_job {
  const sort_kernel *sort;
  const kernel_call *call;
  sort_space spaces;
  atomic_bool is_unordered;
} sort_job;

static void sort_lines(void *context, int worker, int64_t begin, int64_t end) {
  sort_job *job = context;
  const hlo_op *op = job->sort->op;
  int axis = (int)op->dimensions.at[0];
  sort_space space = sort_space_of(job->spaces, worker);
  for (int64_t line = begin; line < end; line++) {
    if (!comparator_words(job->sort->keys, job->call->operands, axis, line, space)) {
      job->is_unordered = true;
      return;
    }
    for (int64_t i = 0; i < space.length; i++) space.items[i] = sort_item(space.words[i], i);
    sort_items(space, space.length);
    for (size_t i = 0; i < op->operand_count; i++) {
      const array_view *to = &job->call->results[i], *from = &job->call->operands[i];
      copy_in_order(view_line(to, axis, line), to->strides[axis], view_line(from, axis, line),
                    from->strides[axis], type_size(to->type), space.items, space.length);
    }
  }
}

static void run_sort(const array_kernel *self, const kernel_context *context,
                     const kernel_call *call) {
  const sort_kernel *sort = (const sort_kernel *)self;
  int64_t count = view_element_count(call->results);
  if (count == 0) return;
  int64_t length = call->results->dims[sort->op->dimensions.at[0]], lines = count / length;
  int threads;
  sort_job job = {sort, call,
                  sort_spaces_new(context, lines, length, comparator_word_count(sort->keys), &threads),
                  false};
  parallel_for(context->run, threads, lines, 500 + 100 * length, sort_lines, &job);
  /* A plain `<` is no order among NaNs, so the result then depends on the algorithm. */
  if (job.is_unordered) kernel_ask_reference(sort->op, context, call);
}

const array_kernel *prepare_sort_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  if (operand_shape(op, 0)->dims[op->dimensions.at[0]] > INT32_MAX) return NULL;
  sort_kernel sort = {{.kind = "sort", run_sort}, op, comparator_recognize(memory, isa, op->callees[0])};
  return sort.keys ? arena_copy(memory, &sort, 1, sizeof sort) : NULL;
}
