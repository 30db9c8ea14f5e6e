/* The copy that resident weights keep, where it is quicker to read. A product gives the same bits
 * with it and without. */
#include "interp/fast/kernels/dot_side.h"

enum { BLOCK_DEPTH = 64 };

/* All that a copy depends on, without padding. */
typedef struct packed_form {
  int64_t type, depth, columns, depth_stride, column_stride;
  int64_t width; /* Of a panel; 0 if each column stays a line. */
  int64_t as_nibbles;
} packed_form;

typedef struct pack_job {
  const kernel_context *context;
  packed_form form;
  const char *codes;
  char *copy;
  size_t size;               /* Of a stored code. */
  int64_t parts, part_bytes; /* Panels or lines. */
} pack_job;

static void join_nibbles(char *to, const char *from, int64_t count) {
  for (int64_t i = 0; i < count; i += 2)
    to[i / 2] = (char)((from[i] & 15) | (i + 1 < count ? (from[i + 1] & 15) << 4 : 0));
}

static void pack_panel(const pack_job *job, char *panel, int64_t column) {
  const packed_form *form = &job->form;
  int64_t columns = lesser(form->width, form->columns - column);
  char block[BLOCK_DEPTH * WEIGHT_PANEL] = {0};
  if (columns < form->width) memset(panel, 0, (size_t)job->part_bytes);
  for (int64_t k = 0; k < form->depth; k += BLOCK_DEPTH) {
    int64_t depth = lesser(BLOCK_DEPTH, form->depth - k), at = k * form->width;
    char *corner =
        element_at(job->codes, k * form->depth_stride + column * form->column_stride, job->size);
    copy_matrix(
        job->size,
        (matrix_view){form->as_nibbles ? block : element_at(panel, at, job->size), form->width, 1},
        (matrix_view){corner, form->depth_stride, form->column_stride}, depth, columns);
    if (form->as_nibbles) join_nibbles(panel + at / 2, block, depth * form->width);
  }
}

static void pack_parts(void *context, int worker, int64_t begin, int64_t end) {
  (void)worker;
  const pack_job *job = context;
  for (int64_t part = begin; part < end; part++)
    if (job->form.width)
      pack_panel(job, job->copy + part * job->part_bytes, part * job->form.width);
    else
      join_nibbles(job->copy + part * job->part_bytes, job->codes + part * job->form.column_stride,
                   job->form.depth);
}

static void make_copy(void *context, void *copy) {
  pack_job *job = context;
  job->copy = copy;
  parallel_for(job->context->run, job->context->threads, job->parts, 4 * job->part_bytes,
               pack_parts, job);
}

/* Four-bit codes shrink to half. Panels spare many rows a transposition, and for f32 any copying.
 * They turn a few rows' reads of distant lines into one stream. */
static bool choose_form(const kernel_context *context, const weights *w, bool rows_are_few,
                        packed_form *form) {
  const code_matrix *codes = &w->codes;
  bool is_f32 = codes->codec.format == FORMAT_F32, is_turned = codes->column_stride != 1;
  *form = (packed_form){codes->batch.type,
                        w->depth,
                        w->columns,
                        codes->depth_stride,
                        codes->column_stride,
                        WEIGHT_PANEL,
                        codes->codec.mask == 15};
  if (codes->batch.rank || codes->codec.format == FORMAT_NIBBLES || !codes->depth_stride ||
      !codes->column_stride || cost_of(w->depth, w->columns) < LEAST_PACKED ||
      w->columns < WEIGHT_PANEL)
    return false;
  if (form->as_nibbles) {
    if (is_turned) form->width = 0;
    return !is_turned || codes->depth_stride == 1;
  }
  if (is_f32) form->width = product_kernels_for(context->isa, HLO_F32)->panel_width;
  if (rows_are_few)
    return !is_turned && form->width == WEIGHT_PANEL && weights_have_distant_rows(w);
  return is_f32 || is_turned;
}

const void *use_packed_copy(const kernel_context *context, const kernel_call *call, size_t operand,
                            bool rows_are_few, weights *w) {
  code_matrix *codes = &w->codes;
  pack_job job = {context, .codes = codes->batch.data};
  const packed_form *form = &job.form;
  if (!call->arguments[operand] || job.codes != call->operands[operand].data ||
      !choose_form(context, w, rows_are_few, &job.form))
    return NULL;
  job.size = type_size(codes->batch.type);
  job.parts = form->width ? divide_up(w->columns, form->width) : w->columns;
  int64_t length = form->width ? w->depth * form->width : round_up(w->depth, 2);
  job.part_bytes = form->as_nibbles ? length / 2 : length * (int64_t)job.size;
  const void *copy = kernel_derived(
      context, call, operand,
      &(derivation){form, sizeof *form, (size_t)(job.parts * job.part_bytes), make_copy, &job});
  if (!copy || form->width % WEIGHT_PANEL) return copy;
  if (form->as_nibbles) codes->codec = nibble_codec(codes->batch.type);
  codes->batch.data = (void *)copy;
  codes->depth_stride = form->width ? form->width : 1;
  codes->column_stride = form->width ? 1 : length;
  codes->panel_stride = form->width ? length : WEIGHT_PANEL * length;
  return codes->codec.format == FORMAT_F32 ? copy : NULL;
}
