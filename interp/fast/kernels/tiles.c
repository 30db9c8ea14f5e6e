/* Finds the tile kernel for an op, or makes one out of others. */
#include "interp/fast/kernels/isa.h"
#include "interp/reference/reference.h"

/* Adapted operands pass through buffers of this many elements, on the stack. */
enum { CHUNK = 256, LARGEST_ELEMENT = 16 };

/* What to find. `type` is that of the last operand, which is never select's pred. */
typedef struct tile_request {
  opcode code;
  int variant, arity;
  hlo_type type, result;
  unsigned scalars;
} tile_request;

/* A kernel that runs another, with its operands swapped, repeated or converted. */
typedef struct adapter {
  tile_kernel kernel;
  const tile_kernel *inner, *widen, *narrow; /* Either convert may be NULL. */
  tile_request request;
} adapter;

typedef struct by_reference {
  tile_kernel kernel;
  const hlo_op *op;
  unsigned scalars;
} by_reference;

static bool has_type(uint32_t types, hlo_type type) { return type < 32 && types >> type & 1; }
static bool is_half(hlo_type type) { return type == HLO_F16 || type == HLO_BF16; }

static const tile_kernel *exact_kernel(arena *memory, const kernel_isa *isa, tile_request request) {
  for (int table = 0; table < TILE_TABLES; table++)
    for (const tile_row *row = isa->tiles[table]; row->run; row++) {
      if (row->code != request.code || row->variant != request.variant ||
          row->scalars != request.scalars || !has_type(row->operand_types, request.type) ||
          !has_type(row->result_types, request.result))
        continue;
      tile_kernel kernel = {row->run, row->cost};
      return arena_copy(memory, &kernel, 1, sizeof kernel);
    }
  return NULL;
}

static void run_swapped(const tile_kernel *self, void *out, const void *a, const void *b,
                        const void *c, int64_t count) {
  const tile_kernel *inner = ((const adapter *)self)->inner;
  inner->run(inner, out, b, a, c, count);
}

static void run_copy(const tile_kernel *self, void *out, const void *a, const void *b,
                     const void *c, int64_t count) {
  (void)b, (void)c;
  if (out != a && count)
    memcpy(out, a, (size_t)count * type_size(((const adapter *)self)->request.type));
}

static void run_repeated(const tile_kernel *self, void *out, const void *a, const void *b,
                         const void *c, int64_t count) {
  const adapter *adapted = (const adapter *)self;
  const tile_request *request = &adapted->request;
  _Alignas(64) char buffers[3][CHUNK * LARGEST_ELEMENT];
  const void *operands[3] = {a, b, c};
  size_t steps[3] = {0};
  for (int i = 0; i < request->arity; i++) {
    size_t size = request->code == OP_SELECT && i == 0 ? 1 : type_size(request->type);
    if (!(request->scalars >> i & 1)) steps[i] = CHUNK * size;
    if (steps[i]) continue;
    tile_fill(buffers[i], operands[i], size, lesser(count, CHUNK));
    operands[i] = buffers[i];
  }
  for (int64_t done = 0; done < count; done += CHUNK) {
    for (int i = 0; done && i < request->arity; i++) operands[i] = (char *)operands[i] + steps[i];
    adapted->inner->run(adapted->inner, element_at(out, done, type_size(request->result)),
                        operands[0], operands[1], operands[2], lesser(CHUNK, count - done));
  }
}

static void run_widened(const tile_kernel *self, void *out, const void *a, const void *b,
                        const void *c, int64_t count) {
  const adapter *adapted = (const adapter *)self;
  const tile_request *request = &adapted->request;
  const tile_kernel *widen = adapted->widen, *narrow = adapted->narrow;
  _Alignas(64) float buffers[4][CHUNK];
  for (int64_t done = 0; done < count; done += CHUNK) {
    int64_t length = lesser(CHUNK, count - done);
    const void *operands[3] = {a, b, c};
    for (int i = 0; i < request->arity; i++) {
      bool is_scalar = request->scalars >> i & 1;
      if (!is_scalar) operands[i] = element_at(operands[i], done, type_size(request->type));
      if (!widen) continue;
      widen->run(widen, buffers[i], operands[i], NULL, NULL, is_scalar ? 1 : length);
      operands[i] = buffers[i];
    }
    void *target = element_at(out, done, type_size(request->result));
    adapted->inner->run(adapted->inner, narrow ? buffers[3] : target, operands[0], operands[1],
                        operands[2], length);
    if (narrow) narrow->run(narrow, target, buffers[3], NULL, NULL, length);
  }
}

/* No vector has lanes this wide. */
static void run_wide_select(const tile_kernel *self, void *out, const void *a, const void *b,
                            const void *c, int64_t count) {
  unsigned scalars = ((const adapter *)self)->request.scalars;
  const char *choices[] = {c, b};
  const int64_t steps[] = {scalars & 4 ? 0 : LARGEST_ELEMENT, scalars & 2 ? 0 : LARGEST_ELEMENT};
  for (int64_t i = 0; i < count; i++) {
    bool holds = ((const uint8_t *)a)[scalars & 1 ? 0 : i];
    memmove(element_at(out, i, LARGEST_ELEMENT), choices[holds] + i * steps[holds],
            LARGEST_ELEMENT);
  }
}

static void run_by_reference(const tile_kernel *self, void *out, const void *a, const void *b,
                             const void *c, int64_t count) {
  const by_reference *kernel = (const by_reference *)self;
  const hlo_op *op = kernel->op;
  const void *operands[3] = {a, b, c};
  for (int64_t at = 0; at < count; at++) {
    scalar values[3];
    for (size_t i = 0; i < op->operand_count; i++)
      values[i] =
          scalar_load(operand_shape(op, i)->type, operands[i], kernel->scalars >> i & 1 ? 0 : at);
    scalar_store(op->shape->type, out, at, reference_scalar(op, values));
  }
}

bool tile_is_vectorized(const tile_kernel *kernel) { return kernel->run != run_by_reference; }

static adapter *adapt(arena *memory, tile_function *run, const tile_kernel *inner,
                      tile_request request) {
  adapter made = {{run, inner ? inner->cost : 1}, inner, NULL, NULL, request};
  return arena_copy(memory, &made, 1, sizeof made);
}

static const tile_kernel *find_kernel(arena *memory, const kernel_isa *isa, tile_request request);

static tile_request convert_request(hlo_type from, hlo_type to) {
  return (tile_request){OP_CONVERT, 0, 1, from, to, 0};
}

/* The request with its first two operands swapped, where only that form can exist. */
static bool turn_round(tile_request *request) {
  int direction = request->variant % VARIANT_TOTAL_ORDER;
  bool is_compare = request->code == OP_COMPARE;
  bool commutes = op_table[request->code].flags & COMMUTATIVE ||
                  (is_compare && (direction == COMPARE_EQ || direction == COMPARE_NE));
  if (is_compare && direction == COMPARE_GT)
    request->variant += COMPARE_LT - COMPARE_GT;
  else if (is_compare && direction == COMPARE_GE)
    request->variant += COMPARE_LE - COMPARE_GE;
  else if (!commutes || (request->scalars & 3) != 1)
    return false;
  request->scalars =
      (request->scalars & 4) | (request->scalars & 1) << 1 | (request->scalars >> 1 & 1);
  return true;
}

/* f16 and bf16 compute in f32. */
static const tile_kernel *widened_kernel(arena *memory, const kernel_isa *isa,
                                         tile_request request) {
  tile_request wide = request;
  if (is_half(wide.type)) wide.type = HLO_F32;
  if (is_half(wide.result)) wide.result = HLO_F32;
  if (request.code == OP_FMA) wide.variant = VARIANT_TO_ODD;
  /* Rounding twice would show, unless the first step is exact wherever the result is finite. */
  bool exact_in_f32 = type_size(wide.type) < 4 || wide.type == HLO_F32 ||
                      (request.result == HLO_F16 && wide.type != HLO_F64);
  const tile_kernel *inner = exact_in_f32 ? find_kernel(memory, isa, wide) : NULL;
  if (!inner) return NULL;
  adapter *made = adapt(memory, run_widened, inner, request);
  if (is_half(request.type))
    made->widen = exact_kernel(memory, isa, convert_request(request.type, HLO_F32));
  if (is_half(request.result))
    made->narrow = exact_kernel(memory, isa, convert_request(HLO_F32, request.result));
  made->kernel.cost += 1 + request.arity;
  return &made->kernel;
}

static bool keeps_bits(tile_request request) {
  if (request.code != OP_CONVERT) return request.code == OP_BITCAST_CONVERT;
  return request.type == request.result ||
         (type_is(request.type, KINDS_INTEGER) && type_is(request.result, KINDS_INTEGER) &&
          type_table[request.type].bits == type_table[request.result].bits);
}

static void run_broadcast(const tile_kernel *self, void *out, const void *a, const void *b,
                          const void *c, int64_t count) {
  const adapter *adapted = (const adapter *)self;
  _Alignas(16) char element[LARGEST_ELEMENT];
  adapted->inner->run(adapted->inner, element, a, b, c, 1);
  tile_fill(out, element, type_size(adapted->request.result), count);
}

/* NULL if there is no vector form. */
static const tile_kernel *find_kernel(arena *memory, const kernel_isa *isa, tile_request request) {
  tile_request other = request;
  other.scalars = 0;
  const tile_kernel *found;
  if (request.scalars == (1u << request.arity) - 1) {
    found = find_kernel(memory, isa, other);
    return found ? &adapt(memory, run_broadcast, found, request)->kernel : NULL;
  }
  if (keeps_bits(request)) return &adapt(memory, run_copy, NULL, request)->kernel;
  if (request.code == OP_SELECT && request.type == HLO_C128)
    return &adapt(memory, run_wide_select, NULL, request)->kernel;
  if ((found = exact_kernel(memory, isa, request))) return found;
  if (is_half(request.type) || is_half(request.result)) return widened_kernel(memory, isa, request);
  tile_request turned = request;
  if (turn_round(&turned)) {
    found = find_kernel(memory, isa, turned);
    return found ? &adapt(memory, run_swapped, found, request)->kernel : NULL;
  }
  found = request.scalars ? exact_kernel(memory, isa, other) : NULL;
  return found ? &adapt(memory, run_repeated, found, request)->kernel : NULL;
}

const tile_kernel *tile_prepare(arena *memory, const kernel_isa *isa, const hlo_op *op,
                                unsigned scalars) {
  tile_request request = {op->opcode,
                          0,
                          (int)op->operand_count,
                          operand_shape(op, op->operand_count - 1)->type,
                          op->shape->type,
                          scalars};
  if (op->opcode == OP_SELECT && type_size(request.type) <= 8)
    request.type = request.result = type_of_kind(KIND_UNSIGNED, 8 * (int)type_size(request.type));
  /* A pred must be 0 or 1, whatever bits it is made of. */
  if (op->opcode == OP_BITCAST_CONVERT && request.result == HLO_PRED)
    request.code = OP_CONVERT, request.type = HLO_U8;
  if (op->opcode == OP_COMPARE) {
    request.variant = (int)op->compare.direction;
    if (op->compare.order == ORDER_TOTAL && type_is(request.type, KINDS_INEXACT))
      request.variant += VARIANT_TOTAL_ORDER;
    if (op->compare.order == ORDER_WEAK) request.variant += VARIANT_WEAK_ORDER;
  }
  const tile_kernel *found = find_kernel(memory, isa, request);
  if (found) return found;
  by_reference slow = {{run_by_reference, 200}, op, scalars};
  return arena_copy(memory, &slow, 1, sizeof slow);
}

static const tile_kernel *prepare_made_up(arena *memory, const kernel_isa *isa, opcode code,
                                          hlo_type type, hlo_type result, unsigned scalars) {
  tile_request request = {code, 0, op_table[code].arity, type, result, scalars};
  const tile_kernel *found = find_kernel(memory, isa, request);
  if (found) return found;
  hlo_op *ops = NEW_ARRAY(memory, hlo_op, 2), *operands[] = {&ops[1], &ops[1], &ops[1]};
  ops[0] = op_blank(code);
  ops[0].shape = shape_keep(memory, shape_scalar(result));
  ops[0].operands = arena_copy(memory, operands, COUNT_OF(operands), sizeof *operands);
  ops[0].operand_count = (size_t)request.arity;
  ops[1] = op_blank(OP_PARAMETER);
  ops[1].shape = shape_keep(memory, shape_scalar(type));
  return tile_prepare(memory, isa, ops, scalars);
}

const tile_kernel *tile_prepare_simple(arena *memory, const kernel_isa *isa, opcode code,
                                       hlo_type type, unsigned scalars) {
  return prepare_made_up(memory, isa, code, type, type, scalars);
}

const tile_kernel *tile_prepare_convert(arena *memory, const kernel_isa *isa, hlo_type from,
                                        hlo_type to) {
  return prepare_made_up(memory, isa, OP_CONVERT, from, to, 0);
}

const tile_kernel *tile_prepare_pair(arena *memory, const kernel_isa *isa, opcode first,
                                     opcode second, hlo_type type, unsigned scalars) {
  tile_request request = {first, VARIANT_PAIR + (int)second, 3, type, type, scalars};
  bool turned = turn_round(&request);
  const tile_kernel *found = exact_kernel(memory, isa, request);
  return found && turned ? &adapt(memory, run_swapped, found, request)->kernel : found;
}

hlo_type tile_reducer_type(opcode code, hlo_type type) {
  if (code == OP_MULTIPLY && (is_half(type) || type == HLO_F32)) return HLO_F64;
  return is_half(type) ? HLO_F32 : type == HLO_C64 ? HLO_C128 : type;
}

const reducer_row *reducer_row_for(const kernel_isa *isa, opcode code, hlo_type type) {
  if (type == HLO_PRED && (code == OP_ADD || code == OP_MAXIMUM)) code = OP_OR;
  if (type == HLO_PRED && (code == OP_MULTIPLY || code == OP_MINIMUM)) code = OP_AND;
  for (const reducer_row *row = isa->reducers; row->scan; row++)
    if (row->code == code && has_type(row->types, type)) return row;
  return NULL;
}

typedef double two_parts __attribute__((vector_size(16), aligned(8), may_alias));

static void add_complex_rows(void *out, const void *in, int64_t rows, int64_t columns,
                             int64_t stride) {
  for (int64_t r = 0; r < rows; r++) {
    const two_parts *row = (const two_parts *)in + r * stride;
    two_parts even = {-0.0, -0.0}, odd = even;
    for (int64_t c = 0; c + 1 < columns; c += 2) even += row[c], odd += row[c + 1];
    if (columns % 2) even += row[columns - 1];
    ((two_parts *)out)[r] = even + odd;
  }
}

static void add_complex_columns(void *totals, const void *in, int64_t rows, int64_t columns,
                                int64_t stride) {
  for (int64_t r = 0; r < rows; r++)
    for (int64_t c = 0; c < columns; c++)
      ((two_parts *)totals)[c] += ((const two_parts *)in)[r * stride + c];
}

const tile_reducer *tile_reducer_for(const kernel_isa *isa, opcode code, hlo_type type) {
  static const tile_reducer complex_sum = {add_complex_rows, add_complex_columns};
  if (code == OP_ADD && type == HLO_C128) return &complex_sum;
  const reducer_row *row = reducer_row_for(isa, code, type);
  return row ? &row->reducer : NULL;
}
