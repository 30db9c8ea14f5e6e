/* One pass counts a mask, so that the result has its exact size and each thread knows its place in
 * it. Another writes what is kept. */
#include "interp/fast/kernels/isa.h"
#include "interp/fast/kernels/selection.h"

enum { SHORTEST_PART = 1 << 13 };

typedef struct mask_job {
  const compaction_kernels *simd;
  const uint8_t *mask;
  int64_t length, part_length, parts;
  int32_t *tally;
  char *out;
  const char *table; /* Or NULL for positions. */
  int64_t table_length;
  size_t size;
} mask_job;

static mask_job job_of(const kernel_context *context, const array_view *mask, void *tally) {
  int64_t length = mask->dims[0];
  int64_t part_length = greater(round_up(divide_up(length, TALLY_PARTS), 64), SHORTEST_PART);
  return (mask_job){context->isa->compaction,       mask->data,    length, part_length,
                    divide_up(length, part_length), .tally = tally};
}

static void count_parts(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const mask_job *job = context;
  for (int64_t part = begin; part < end; part++) {
    int64_t first = part * job->part_length;
    job->tally[part + 1] =
        (int32_t)job->simd->count(job->mask + first, lesser(job->part_length, job->length - first));
  }
}

static void run_tally(const array_kernel *self, const kernel_context *context,
                      const kernel_call *call) {
  (void)self;
  mask_job job = job_of(context, &call->operands[0], call->results->data);
  parallel_for(context->run, context->threads, job.parts, lesser(job.length, job.part_length) / 4,
               count_parts, &job);
  job.tally[0] = 0;
  for (int64_t part = 0; part < job.parts; part++) job.tally[part + 1] += job.tally[part];
  job.tally[TALLY_PARTS] = job.tally[job.parts];
}

/* A gather gives a table's last element for the positions past it, or zeros if it has none. */
static void keep_past_table(const mask_job *job, compaction *part) {
  int64_t inside_end = clamped(job->table_length, part->begin, part->end), end = part->kept;
  part->kept -= job->simd->count(job->mask + inside_end, part->end - inside_end);
  part->end = inside_end;
  for (int64_t i = part->kept; i < end; i++)
    if (job->table_length)
      memcpy(element_at(part->out, i, job->size),
             element_at(part->values, job->table_length - 1, job->size), job->size);
    else
      memset(element_at(part->out, i, job->size), 0, job->size);
}

static void keep_parts(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const mask_job *job = context;
  for (int64_t item = begin; item < end; item++) {
    int64_t line = item / job->parts, index = item % job->parts;
    compaction part = {
        .out = element_at(job->out, line * job->tally[TALLY_PARTS] + job->tally[index], job->size),
        .values = job->table ? element_at(job->table, line * job->table_length, job->size) : NULL,
        .mask = job->mask,
        .begin = index * job->part_length,
        .end = lesser((index + 1) * job->part_length, job->length),
        .kept = job->tally[index + 1] - job->tally[index],
        .size = job->size};
    if (part.end > job->table_length) keep_past_table(job, &part);
    if (part.kept) job->simd->compact(&part);
  }
}

static void run_compaction(const array_kernel *self, const kernel_context *context,
                           const kernel_call *call) {
  if (!view_element_count(call->results)) return;
  mask_job job = job_of(context, &call->operands[0], call->operands[1].data);
  const array_view *table = self == &compress_kernel ? &call->operands[2] : NULL;
  job.out = call->results->data;
  job.table = table ? table->data : NULL;
  job.table_length = table ? table->dims[1] : job.length;
  job.size = table ? (size_t)table->dims[2] * type_size(table->type) : sizeof(int32_t);
  parallel_for(context->run, context->threads, (table ? table->dims[0] : 1) * job.parts,
               50 + 2 * lesser(job.length, job.part_length), keep_parts, &job);
}

const array_kernel tally_kernel = {"count", run_tally, .is_pattern = true};
const array_kernel positions_kernel = {"compact", run_compaction, .is_pattern = true};
const array_kernel compress_kernel = {"compact", run_compaction, .is_pattern = true};
