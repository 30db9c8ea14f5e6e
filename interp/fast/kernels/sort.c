#include "interp/fast/kernels/comparator.h"

typedef struct sort_kernel {
  array_kernel kernel;
  const hlo_op *op;
  const comparator *keys;
} sort_kernel;

typedef struct sort_job {
  const sort_kernel *sort;
  const kernel_call *call;
  run_context *run;
  int axis;
  int64_t length;
  /* A result whose lines can hold the items, and is then written last; or else the result count. */
  size_t host;
  uint64_t *memory;
  int64_t worker_length;
  atomic_bool is_unordered;
} sort_job;

static void write_result(const sort_job *job, size_t r, int64_t line, const sort_space *space) {
  const array_view *to = &job->call->results[r], *from = &job->call->operands[r];
  char *target = view_line(to, job->axis, line);
  int64_t step = to->strides[job->axis];
  size_t size = type_size(to->type);
  const uint64_t *items = space->items;
  FOR_EACH_STRETCH(first, end, job->length, space->watch) {
    if (from->data)
      copy_in_order(element_at(target, first * step, size), step, view_line(from, job->axis, line),
                    from->strides[job->axis], size, items + first, end - first);
    else if (size == 4)
      for (int64_t i = first; i < end; i++) ((uint32_t *)target)[i * step] = item_index(items[i]);
    else
      for (int64_t i = first; i < end; i++) ((uint64_t *)target)[i * step] = item_index(items[i]);
  }
}

static void sort_lines(void *context, int worker, int64_t begin, int64_t end) {
  sort_job *job = context;
  size_t count = job->sort->op->operand_count;
  task_watch watch = {job->run, .worker = worker};
  sort_space space = {.spare = job->memory + worker * job->worker_length,
                      .length = job->length,
                      .later_word_count = comparator_word_count(job->sort->keys) - 1,
                      .watch = &watch};
  space.items = space.spare + sort_spare_length(job->length);
  space.later_words = (uint32_t *)(space.items + (job->host < count ? 0 : job->length));
  for (int64_t line = begin; line < end; line++) {
    if (job->host < count)
      space.items = (uint64_t *)view_line(&job->call->results[job->host], job->axis, line);
    if (!comparator_words(job->sort->keys, job->call->operands, job->axis, line, space)) {
      job->is_unordered = true;
      return;
    }
    sort_items(space, space.length);
    for (size_t r = 0; r < count; r++)
      if (r != job->host) write_result(job, r, line, &space);
    if (job->host < count) write_result(job, job->host, line, &space);
  }
}

static void run_sort(const array_kernel *self, const kernel_context *context,
                     const kernel_call *call) {
  const sort_kernel *sort = (const sort_kernel *)self;
  const array_view *results = call->results;
  if (view_element_count(results) == 0) return;
  int axis = (int)sort->op->dimensions.at[0];
  sort_job job = {sort, call, context->run, axis, .length = results->dims[axis]};
  size_t count = sort->op->operand_count;
  while (job.host < count &&
         (type_size(results[job.host].type) != sizeof(uint64_t) || results->strides[axis] != 1))
    job.host++;
  job.worker_length =
      round_up(sort_spare_length(job.length) + (job.host < count ? 0 : job.length) +
                   divide_up(job.length * (comparator_word_count(sort->keys) - 1), 2),
               8);
  int64_t lines = view_element_count(results) / job.length;
  int threads = (int)lesser(context->threads, lines);
  job.memory = kernel_temporary(context, threads * job.worker_length, sizeof(uint64_t));
  parallel_for(context->run, threads, lines, 500 + 100 * job.length, sort_lines, &job);
  /* A plain `<` is no order among NaNs, so the result then depends on the algorithm. */
  if (job.is_unordered) kernel_ask_reference(sort->op, context, call);
}

const array_kernel *prepare_sort_kernel(arena *memory, const kernel_isa *isa, const hlo_op *op) {
  if (operand_shape(op, 0)->dims[op->dimensions.at[0]] > INT32_MAX) return NULL;
  sort_kernel sort = {
      {.kind = "sort", run_sort}, op, comparator_recognize(memory, isa, op->callees[0])};
  if (!sort.keys) return NULL;
  for (size_t i = 0; i < op->operand_count && i < 32; i++) {
    hlo_type type = operand_shape(op, i)->type;
    if (type_is(type, KINDS_INTEGER) && type_size(type) >= 4 && !comparator_reads(sort.keys, i))
      sort.kernel.implied_iotas |= 1u << i;
  }
  return arena_copy(memory, &sort, 1, sizeof sort);
}
