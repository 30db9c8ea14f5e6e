#include "tests/kernels/harness.h"

#include "hlo/base/memory.h"
#include "interp/reference/reference.h"

#include <math.h>
#include <stdlib.h>

extern const reducer_row wide_reducer_rows[];
extern const product_kernels wide_products_f32, wide_products_f64, wide_products_u32;
extern const triangle_kernels wide_triangles_f32, wide_triangles_f64;

void run_trapped(void (*body)(uint64_t *seed)) {
  const char *chosen = getenv("KERNEL_SEED");
  uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
  trap attempt;
  TRY (attempt) body(&seed);
  OK(trap_end(&attempt));
}

static const kernel_isa *isa_if_present(const char *name) {
  const kernel_isa *volatile isa = NULL;
  trap attempt;
  TRY (attempt) isa = isa_choose(name);
  hlo_error_free(trap_end(&attempt));
  return isa;
}

const kernel_isa *const *test_isas(void) {
  static const kernel_isa *isas[5];
  static kernel_isa wide;
  if (isas[0]) return isas;
  int count = 0;
  for (const char *const *name = ARGS("portable", "avx2", "avx512"); *name; name++)
    count += (isas[count] = isa_if_present(*name)) != NULL;
  wide = portable_isa;
  wide.name = "wide";
  wide.reducers = wide_reducer_rows;
  wide.products[0] = &wide_products_f32;
  wide.products[1] = &wide_products_f64;
  wide.products[2] = &wide_products_u32;
  wide.triangles[0] = &wide_triangles_f32;
  wide.triangles[1] = &wide_triangles_f64;
  isas[count] = &wide;
  return isas;
}

void *test_buffer(size_t size) {
  void *buffer = memory_allocate(size);
  arena_defer(scratch(), memory_free, buffer);
  return memset(buffer, 0x7f, size);
}

static void *lend(void *owner, size_t size) {
  (void)owner;
  return test_buffer(size);
}

kernel_context test_context(const kernel_isa *isa, int threads) {
  return (kernel_context){NEW(scratch(), run_context), isa, threads, lend, NULL};
}

static scalar random_value(uint64_t *seed, hlo_type type, test_values values) {
  static const double edges[] = {0,     -0.0, 1,    -1,       2,         0.5,         -2.5, 1e-40,
                                 31,    32,   64,   88.9,     -104,      710,         1e30, -1e-310,
                                 1e308, NAN,  -NAN, INFINITY, -INFINITY, 2147483648.0};
  double value = values == EDGE_CASES ? edges[random_bits(seed) % COUNT_OF(edges)]
                 : values == FRACTIONS && type_is(type, KINDS_INEXACT)
                     ? 2 * random_unit(seed) - 1
                     : (double)random_between(seed, type_is(type, KIND_UNSIGNED) ? 0 : -3, 7);
  scalar result = scalar_convert(HLO_F64, type, (scalar){.f = value});
  if (type_is(type, KIND_COMPLEX))
    __imag__ result.c = random_value(seed, type_real_of(type), values).f;
  return result;
}

void fill_values(uint64_t *seed, hlo_type type, void *data, int64_t count, test_values values) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits[2] = {random_bits(seed), values == ANY_BITS ? random_bits(seed) : 0};
    bool takes_bits = values == ANY_BITS && type != HLO_PRED && type_table[type].bits >= 8;
    scalar_store(type, data, i,
                 takes_bits ? scalar_load(type, bits, 0) : random_value(seed, type, values));
  }
}

void shuffle(uint64_t *seed, int64_t *values, int count) {
  for (int i = 1; i < count; i++) {
    int64_t other = random_between(seed, 0, i), held = values[i];
    values[i] = values[other];
    values[other] = held;
  }
}

array_view random_view(uint64_t *seed, hlo_type type, const int64_t *dims, int rank) {
  int64_t order[MAX_RANK], length = 1, start = 0, style = random_between(seed, 0, 3);
  for (int d = 0; d < rank; d++) order[d] = rank - 1 - d;
  if (style >= 2) shuffle(seed, order, rank);
  array_view view;
  view_set_dense(&view, NULL, type, dims, rank);
  for (int i = 0; i < rank; i++) {
    int64_t d = order[i], step = style == 3 ? PICK(seed, 1, 1, 1, -1, 2) : 1;
    view.strides[d] = step * length;
    if (step < 0 && dims[d]) start += (dims[d] - 1) * length;
    length *= greater(dims[d] * (step == 2 ? 2 : 1), 1) + (style == 3 && PICK(seed, 0, 1));
  }
  view.data = element_at(test_buffer((size_t)length * type_size(type)), start, type_size(type));
  return view;
}

const char *list_text(const int64_t *values, int count) {
  return int_list_string((int_list){values, (size_t)count});
}

const char *shape_text(hlo_type type, const int64_t *dims, int rank) {
  hlo_shape shape = shape_array(type, dims, (size_t)rank);
  return shape_string(&shape);
}

const hlo_op *root_of(const char *text) {
  hlo_module *module = module_of(text);
  module_hold(scratch(), module);
  hlo_module_release(module);
  return module->entry->root;
}

typedef struct kernel_case {
  const char *text;
  const hlo_op *op;
  test_values values;
  hlo_literal *operands[8], *want[8];
  size_t result_count;
} kernel_case;

/* The epilogue moves each block to `copy`, and spoils it. */
typedef struct block_log {
  char *result, *copy;
  size_t size;
  _Atomic int64_t elements;
} block_log;

static void log_block(void *context, int worker, int64_t first, int64_t rows, int64_t columns,
                      int64_t stride) {
  (void)worker;
  block_log *log = context;
  for (int64_t r = 0; r < rows; r++) {
    char *row = element_at(log->result, first + r * stride, log->size);
    memcpy(log->copy + (row - log->result), row, (size_t)columns * log->size);
    memset(row, 0x7f, (size_t)columns * log->size);
  }
  log->elements += rows * columns;
}

static void run_case(const kernel_case *test, uint64_t seed, const kernel_isa *isa, int threads,
                     array_view *results) {
  const array_kernel *kernel = kernel_prepare(scratch(), isa, test->op);
  cr_assert_not_null(kernel, "no kernel for %s", test->text);
  kernel_context context = test_context(isa, threads);
  array_view operands[8];
  for (size_t i = 0; i < test->op->operand_count; i++) {
    const hlo_shape *shape = &test->operands[i]->shape;
    operands[i] = random_view(&seed, shape->type, shape->dims, shape->rank);
    view_write(&operands[i], 0, shape_element_count(shape), test->operands[i]->data);
    if (test->op->operands[i]->opcode == OP_IOTA && kernel->implied_iotas >> i & 1)
      operands[i].data = NULL;
  }
  for (size_t i = 0; i < test->result_count; i++) {
    const hlo_shape *shape = &test->want[i]->shape;
    view_set_dense(&results[i], test_buffer(shape_byte_size(shape)), shape->type, shape->dims,
                   shape->rank);
  }
  if (kernel->works_in_place && view_is_dense(operands)) results->data = operands->data;
  kernel_call call = {.operands = operands, results};
  size_t packed_size =
      kernel->pack && PICK(&seed, 0, 0, 1) ? kernel->packed_size(kernel, &operands[1]) : 0;
  if (packed_size) {
    void *packed = test_buffer(packed_size);
    kernel->pack(kernel, &context, &operands[1], packed);
    call.packed = packed;
  }
  block_log log = {results->data, test_buffer(shape_byte_size(&test->want[0]->shape)),
                   type_size(results->type), 0};
  if (kernel->takes_epilogue && PICK(&seed, 0, 1))
    call.epilogue = log_block, call.epilogue_context = &log;
  kernel->run(kernel, &context, &call);
  if (!call.epilogue) return;
  cr_assert_eq(log.elements, view_element_count(results), "%s", test->text);
  results->data = log.copy;
}

static bool values_agree(const kernel_case *test, hlo_type type, scalar got, scalar want) {
  if (type_is(type, KIND_COMPLEX)) {
    double _Complex error = got.c - want.c;
    return fabs(__real__ error) + fabs(__imag__ error) <= (type == HLO_C64 ? 2e-4 : 1e-11);
  }
  if (!type_is(type, KIND_FLOAT)) return got.u == want.u;
  if (test->values == FRACTIONS) return fabs(got.f - want.f) <= (type == HLO_F64 ? 1e-11 : 2e-4);
  if (test->values == SMALL_INTEGERS && got.f == want.f) return true;
  return got.u == want.u || (isnan(got.f) && isnan(want.f));
}

static void check_on(const kernel_case *test, uint64_t seed, const kernel_isa *isa) {
  array_view alone[8], shared[8];
  run_case(test, seed, isa, 1, alone);
  run_case(test, seed, isa, 3, shared);
  for (size_t r = 0; r < test->result_count; r++) {
    const hlo_literal *want = test->want[r];
    for (int64_t i = 0, count = shape_element_count(&want->shape); i < count; i++) {
      scalar got = scalar_load(want->shape.type, alone[r].data, i);
      if (!values_agree(test, want->shape.type, got, literal_get(want, i)))
        cr_assert_fail("%s: result %zu, element %ld is %g (%ld), not %g (%ld), in %s", isa->name, r,
                       (long)i, got.f, (long)got.s, literal_get(want, i).f,
                       (long)literal_get(want, i).s, test->text);
    }
    if (memcmp(alone[r].data, shared[r].data, shape_byte_size(&want->shape)) != 0)
      cr_assert_fail("%s: threads change the result of %s", isa->name, test->text);
  }
}

void check_kernel(uint64_t *seed, test_values values, const char *text) {
  check_kernel_after(seed, values, text, NULL);
}

void check_kernel_after(uint64_t *seed, test_values values, const char *text,
                        operand_editor *edit) {
  arena_mark mark = arena_position(scratch());
  kernel_case test = {text, root_of(text), .values = values};
  for (size_t i = 0; i < test.op->operand_count; i++) {
    const hlo_op *operand = test.op->operands[i];
    test.operands[i] = operand->opcode == OP_CONSTANT ? literal_hold(scratch(), operand->literal)
                                                      : literal_new(operand->shape);
    literal_hold(scratch(), test.operands[i]); /* Keeps the reference from reusing it. */
    if (operand->opcode == OP_IOTA)
      test.operands[i] = reference_evaluate(&(run_context){0}, operand, NULL);
    if (operand->opcode == OP_PARAMETER)
      fill_values(seed, operand->shape->type, test.operands[i]->data,
                  shape_element_count(operand->shape), values);
  }
  if (edit) edit(seed, test.operands);
  hlo_literal *want = reference_evaluate(&(run_context){0}, test.op, test.operands);
  bool is_tuple = shape_is_tuple(&want->shape);
  test.result_count = is_tuple ? want->shape.count : 1;
  for (size_t i = 0; i < test.result_count; i++) test.want[i] = is_tuple ? want->elements[i] : want;
  for (const kernel_isa *const *isa = test_isas(); *isa; isa++)
    check_on(&test, random_bits(seed), *isa);
  arena_rewind(scratch(), mark);
}

void expect_no_kernel(const char *text) {
  cr_assert_null(kernel_prepare(scratch(), &portable_isa, root_of(text)), "%s", text);
}

const char *window_text(const window_dimension *along, int rank) {
  static const char *const names[] = {"size",       "stride",     "pad",
                                      "rhs_dilate", "lhs_dilate", "rhs_reversal"};
  const char *text = "";
  for (size_t field = 0; field < COUNT_OF(names); field++)
    for (int d = 0; d < rank; d++) {
      const window_dimension *w = &along[d];
      int64_t values[] = {w->size,          w->stride,  w->padding_low, w->window_dilation,
                          w->base_dilation, w->reversal};
      text = FORMAT("%s%s%ld%s", text, d ? "x" : FORMAT(" %s=", names[field]), (long)values[field],
                    field == 2 ? FORMAT("_%ld", (long)w->padding_high) : "");
    }
  return FORMAT("{%s}", text);
}

const char *binary_text(const char *name, hlo_type type, const char *body) {
  return FORMAT("%s { a = %s[] parameter(0) b = %s[] parameter(1) ROOT c = %s }\n", name,
                type_name(type), type_name(type), body);
}

int64_t window_count(const window_dimension *dimension, int64_t size, int64_t window_size) {
  int64_t padded =
      dilated(size, dimension->base_dilation) + dimension->padding_low + dimension->padding_high;
  int64_t reach = dilated(window_size, dimension->window_dilation);
  return padded <= 0 || reach > padded ? 0 : (padded - reach) / dimension->stride + 1;
}
