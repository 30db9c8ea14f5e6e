/* Runs a score_program, on one row at a time. */
#include "interp/fast/kernels/attention.h"

enum { KEY_GRAIN = 16 };

static size_t register_size(const score_rows *rows, const score_op *op) {
  int64_t count = op->is_per_row ? 1 : rows->keys;
  bool is_in_place =
      op->kind == SCORE_PRODUCT ||
      (op->kind == SCORE_INPUT && (op->is_per_row || rows->inputs[op->input].key_stride == 1));
  return is_in_place ? 0 : (size_t)round_up(count * (int64_t)type_size(op->type), 64);
}

size_t score_registers_size(const score_rows *rows) {
  size_t size = 0;
  for (int i = 0; i < rows->program->count; i++)
    size += register_size(rows, &rows->program->ops[i]);
  return size;
}

typedef struct row_runner {
  const score_rows *rows;
  uint64_t wanted; /* The set of ops to run. */
  int last_op;
  int64_t first_key, length;
  void *registers[MOST_SCORE_OPS];
  const void *values[MOST_SCORE_OPS];
  int64_t offsets[MOST_SCORE_OPS][QUERY_BLOCK]; /* Of inputs' rows. */
} row_runner;

static void start_rows(row_runner *r, const score_rows *rows, uint64_t wanted, query_block block,
                       key_range range, char *registers) {
  r->rows = rows, r->wanted = wanted, r->last_op = rows->program->count - 1;
  r->first_key = range.first, r->length = range.end - range.first;
  for (int i = 0; i < rows->program->count; i++) {
    const score_op *op = &rows->program->ops[i];
    r->values[i] = r->registers[i] = registers;
    registers += register_size(rows, op);
    if (op->kind != SCORE_INPUT) continue;
    const row_layout *input = &rows->inputs[op->input];
    int64_t start = view_offset(&input->heads, block.head) + range.first * input->key_stride;
    view_offsets(&input->queries, block.first, block.count, r->offsets[i]);
    for (int64_t q = 0; q < block.count; q++) r->offsets[i][q] += start;
  }
}

static const void *read_input(row_runner *r, int index, int64_t row) {
  const score_op *op = &r->rows->program->ops[index];
  const row_layout *input = &r->rows->inputs[op->input];
  size_t size = type_size(op->type);
  char *first = element_at(input->heads.data, r->offsets[index][row], size);
  if (op->is_per_row || input->key_stride == 1) return first;
  copy_matrix(size, (matrix_view){r->registers[index], 0, 1},
              (matrix_view){first, 0, input->key_stride}, 1, r->length);
  return r->registers[index];
}

/* The last op writes over the scores. */
static void run_row(row_runner *r, int64_t row, float *scores) {
  const score_program *program = r->rows->program;
  for (uint64_t left = r->wanted; left; left &= left - 1) {
    int i = __builtin_ctzll(left);
    const score_op *op = &program->ops[i];
    void *out = i == r->last_op ? scores : r->registers[i];
    const void *in = r->values[op->operands[0]];
    r->values[i] = out;
    switch (op->kind) {
    case SCORE_PRODUCT: r->values[i] = scores; break;
    case SCORE_INPUT: r->values[i] = read_input(r, i, row); break;
    case SCORE_COMPUTE:
      op->kernel->run(op->kernel, out, in, r->values[op->operands[1]], r->values[op->operands[2]],
                      op->is_per_row ? 1 : r->length);
      break;
    case SCORE_MAXIMUM:
    case SCORE_SUM: op->reducer->rows(out, in, 1, r->length, r->length); break;
    case SCORE_SOFTMAX: r->rows->isa->softmax(out, in, r->length, 1, 0); break;
    }
  }
}

key_range shown_keys(const score_rows *rows, query_block block, char *registers) {
  const score_program *program = rows->program;
  row_runner r;
  start_rows(&r, rows, program->mask_ops, block, (key_range){.end = rows->keys}, registers);
  int64_t first = rows->keys, end = 0;
  for (int64_t row = 0; row < block.count; row++) {
    run_row(&r, row, NULL);
    const char *mask = r.values[program->mask];
    const char *earlier = memchr(mask, program->shown, (size_t)first);
    const char *later = memrchr(mask + end, program->shown, (size_t)(rows->keys - end));
    if (earlier) first = earlier - mask;
    if (later) end = later - mask + 1;
  }
  bool ends_early = end + SAMPLED_KEYS <= rows->keys;
  first = ends_early ? lesser(first, end) : greater(first - SAMPLED_KEYS, 0);
  key_range range = {first - first % WEIGHT_PANEL,
                     .end = lesser(round_up(end + SAMPLED_KEYS, KEY_GRAIN), rows->keys)};
  range.hidden = ends_early ? range.end - SAMPLED_KEYS : range.first;
  return range;
}

/* Hidden keys all lie between the sampled ones, which show whether any adds to a sum or to the
 * result. */
static bool hides_nothing(const row_runner *r, int64_t hidden) {
  const score_program *program = r->rows->program;
  for (int i = 0; i < program->count; i++) {
    const score_op *op = &program->ops[i];
    bool counts = op->kind == SCORE_SOFTMAX || i + 1 == program->count;
    if (op->kind != SCORE_SUM && !counts) continue;
    const float *sampled = (const float *)r->values[counts ? i : op->operands[0]] + hidden;
    if (sampled[0] != 0 || sampled[1] != 0) return false;
  }
  return true;
}

/* Whether the program ends in a softmax of what its op before gives, which can be done in place. */
static bool ends_in_softmax(const score_program *program) {
  if (program->count < 2) return false;
  const score_op *last = &program->ops[program->count - 1], *before = last - 1;
  return last->kind == SCORE_SOFTMAX && last->operands[0] == program->count - 2 &&
         (before->kind == SCORE_PRODUCT || (before->kind == SCORE_COMPUTE && !before->is_per_row));
}

bool weigh_scores(const score_rows *rows, query_block block, key_range range, float_rows scores,
                  char *registers) {
  row_runner r;
  start_rows(&r, rows, (UINT64_C(1) << rows->program->count) - 1, block, range, registers);
  bool defers_softmax = r.length == rows->keys && ends_in_softmax(rows->program);
  if (defers_softmax) r.wanted >>= 1, r.last_op--;
  for (int64_t row = 0; row < block.count; row++) {
    run_row(&r, row, scores.data + row * scores.stride);
    if (r.length < rows->keys && !hides_nothing(&r, range.hidden - range.first)) return false;
  }
  if (defers_softmax)
    rows->isa->softmax(scores.data, scores.data, r.length, block.count, scores.stride);
  return true;
}
