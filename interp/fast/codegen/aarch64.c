/* Encodes for AArch64 with NEON. Vector instructions work on all 16 bytes, used or not. */
#include "interp/fast/codegen/processor.h"

enum {
  SPARE = 16,
  FAR_OFFSET = 17,
  STATE = 19,
  CONSTANTS = 20,
  BUDGET = 21,
  ZERO = 31,
  STACK = 31
};
enum { SPARE_VECTOR = 31, FIRST_SAVED = 19, SAVED_PAIRS = 6 };
enum { WHOLE = 1 << 30, ONE_LANE = 0x5 << 28 };

static void put(assembly *out, uint32_t code, int d, int n, int m) {
  assembly_put(out, code | (uint32_t)(m << 16 | n << 5 | d), 4);
}

static uint32_t long_form(int width) { return (uint32_t)(width == 8) << 31; }
static uint32_t double_form(ssa_type type) { return (uint32_t)(type.width == 8) << 22; }
static uint32_t lanes_form(ssa_type type) { return WHOLE | 2 << 22 | double_form(type); }

static void set_number(assembly *out, int reg, uint32_t number) {
  put(out, 0x52800000 | (number & 0xffff) << 5, reg, 0, 0);
  if (number >> 16) put(out, 0x72a00000 | number >> 16 << 5, reg, 0, 0);
}

typedef enum access_kind { STORE, LOAD, LOAD_SIGNED = 3 } access_kind;

static uint32_t access_code(ssa_bank bank, access_kind kind, int bytes) {
  uint32_t size = (uint32_t)__builtin_ctz((unsigned)bytes);
  return (size & 3) << 30 | (uint32_t)bank << 26 | (kind | (size == 4) << 1) << 22;
}

static void access(assembly *out, ssa_bank bank, access_kind kind, int bytes, int reg, int base,
                   int32_t offset) {
  uint32_t code = access_code(bank, kind, bytes);
  if (offset % bytes == 0 && offset / bytes < 4096) {
    put(out, code | 0x39000000 | (uint32_t)(offset / bytes) << 10, reg, base, 0);
    return;
  }
  set_number(out, FAR_OFFSET, (uint32_t)offset);
  put(out, code | 0x38206800, reg, base, FAR_OFFSET);
}

static void move(assembly *out, ssa_type type, location to, location from) {
  int bytes = type.bank == GENERAL ? type.width : 16;
  if (to.kind == IN_MEMORY)
    access(out, type.bank, STORE, bytes, from.reg, to.reg, to.number);
  else if (from.kind == IN_MEMORY)
    access(out, type.bank, LOAD, bytes, to.reg, from.reg, from.number);
  else if (to.reg != from.reg && type.bank == GENERAL)
    put(out, 0x2a000000 | long_form(bytes), to.reg, ZERO, from.reg);
  else if (to.reg != from.reg)
    put(out, 0x4ea01c00, to.reg, from.reg, from.reg);
}

/* `code` is that of the form with a register. */
static void add_or_subtract(assembly *out, uint32_t code, int result, int a, location b) {
  if (b.kind == IMMEDIATE)
    put(out, (code & 0xe0000000) | 0x11000000 | (uint32_t)b.number << 10, result, a, 0);
  else
    put(out, code, result, a, b.reg);
}

/* Returns the code of the condition. Its lowest bit negates it. */
static uint32_t compare(assembly *out, const ssa_instruction *at, const location *in) {
  static const uint8_t codes[] = {0x0, 0x1, 0xb, 0xd, 0x3, 0x9};
  add_or_subtract(out, 0x6b000000 | long_form(ssa_type_of(out->f, at->in[0]).width), ZERO,
                  in[0].reg, in[1]);
  return codes[at->condition];
}

static void shift_by_number(assembly *out, const ssa_instruction *at, int result, int a, int by) {
  int bits = 8 * at->type.width;
  uint32_t form = long_form(at->type.width) | double_form(at->type);
  uint32_t back = (uint32_t)(bits - by) % (uint32_t)bits, top = (uint32_t)bits - 1;
  if (at->op == SSA_ROTATE_LEFT)
    put(out, 0x13800000 | form | back << 10, result, a, a);
  else if (at->op == SSA_SHIFT_LEFT)
    put(out, 0x53000000 | form | (top - (uint32_t)by) << 10, result, a, (int)back);
  else
    put(out, (at->op == SSA_SHIFT_RIGHT ? 0x53000000 : 0x13000000) | form | top << 10, result, a,
        by);
}

static void encode_general(assembly *out, const ssa_instruction *at, int result,
                           const location *in) {
  static const uint32_t codes[] = {[SSA_ADD] = 0x0b000000,
                                   [SSA_SUBTRACT] = 0x4b000000,
                                   [SSA_MULTIPLY] = 0x1b007c00,
                                   [SSA_HIGH_SIGNED] = 0x1b407c00,
                                   [SSA_HIGH_UNSIGNED] = 0x1bc07c00,
                                   [SSA_DIVIDE_SIGNED] = 0x1ac00c00,
                                   [SSA_DIVIDE_UNSIGNED] = 0x1ac00800,
                                   [SSA_AND] = 0x0a000000,
                                   [SSA_OR] = 0x2a000000,
                                   [SSA_XOR] = 0x4a000000,
                                   [SSA_SHIFT_LEFT] = 0x1ac02000,
                                   [SSA_SHIFT_RIGHT] = 0x1ac02400,
                                   [SSA_SHIFT_SIGNED] = 0x1ac02800,
                                   [SSA_ROTATE_LEFT] = 0};
  static const uint32_t keeps_first[] = {0xb, 0xc, 0x3, 0x8};
  uint32_t form = long_form(at->type.width), source = double_form(ssa_type_of(out->f, at->in[0]));
  int a = in[0].reg, b = in[1].reg;
  switch (at->op) {
  case SSA_ADD:
  case SSA_SUBTRACT: add_or_subtract(out, codes[at->op] | form, result, a, in[1]); break;
  case SSA_MIN_SIGNED:
  case SSA_MAX_SIGNED:
  case SSA_MIN_UNSIGNED:
  case SSA_MAX_UNSIGNED:
    put(out, 0x6b000000 | form, ZERO, a, b);
    put(out, 0x1a800000 | form | keeps_first[at->op - SSA_MIN_SIGNED] << 12, result, a, b);
    break;
  case SSA_COUNTER: move(out, at->type, in_register(result), in[0]); break;
  case SSA_EXTEND_SIGNED: put(out, 0x93407c00, result, a, 0); break;
  case SSA_EXTEND_UNSIGNED:
  case SSA_NARROW: put(out, 0x2a000000, result, ZERO, a); break;
  case SSA_TRANSFER: put(out, 0x1e260000 | form | source, result, a, 0); break;
  case SSA_TO_INTEGER: put(out, 0x1e380000 | form | source, result, a, 0); break;
  case SSA_COMPARE:
    put(out, 0x1a800400 | (compare(out, at, in) ^ 1) << 12, result, ZERO, ZERO);
    break;
  case SSA_CHOOSE:
    put(out, 0x1a800000 | form | compare(out, at, in) << 12, result, in[2].reg, in[3].reg);
    break;
  default:
    if (in[1].kind == IMMEDIATE)
      shift_by_number(out, at, result, a, in[1].number);
    else
      put(out, codes[at->op] | form, result, a, b);
  }
}

static void shift_lanes(assembly *out, const ssa_instruction *at, int result, const location *in) {
  int bits = 8 * at->type.width, by = in[1].reg;
  uint32_t logical = at->op == SSA_SHIFT_RIGHT ? 1 << 29 : 0;
  if (in[1].kind == IMMEDIATE && at->op == SSA_SHIFT_LEFT) {
    put(out, 0x4f005400, result, in[0].reg, bits + in[1].number);
  } else if (in[1].kind == IMMEDIATE) {
    put(out, 0x4f000400 | logical, result, in[0].reg, 2 * bits - in[1].number);
  } else {
    if (at->op != SSA_SHIFT_LEFT) {
      put(out, 0x2e20b800 | lanes_form(at->type), SPARE_VECTOR, by, 0);
      by = SPARE_VECTOR;
    }
    put(out, 0x0e204400 | logical | lanes_form(at->type), result, in[0].reg, by);
  }
}

static void encode_integer_lanes(assembly *out, const ssa_instruction *at, int result,
                                 const location *in) {
  static const uint32_t codes[] = {[SSA_ADD] = 0x0e208400,
                                   [SSA_SUBTRACT] = 0x2e208400,
                                   [SSA_MULTIPLY] = 0x0e209c00,
                                   [SSA_HIGH_SIGNED] = 0x0ea0c000,
                                   [SSA_HIGH_UNSIGNED] = 0x2ea0c000,
                                   [SSA_AND] = 0x4e201c00,
                                   [SSA_OR] = 0x4ea01c00,
                                   [SSA_XOR] = 0x6e201c00,
                                   [SSA_MIN_SIGNED] = 0x0e206c00,
                                   [SSA_MAX_SIGNED] = 0x0e206400,
                                   [SSA_MIN_UNSIGNED] = 0x2e206c00,
                                   [SSA_MAX_UNSIGNED] = 0x2e206400};
  uint32_t code = codes[at->op];
  int a = in[0].reg, b = in[1].reg;
  if (at->op == SSA_HIGH_SIGNED || at->op == SSA_HIGH_UNSIGNED) {
    put(out, code, SPARE_VECTOR, a, b);
    put(out, code | WHOLE, result, a, b);
    put(out, 0x4e805800, result, SPARE_VECTOR, result);
  } else if (at->op >= SSA_SHIFT_LEFT && at->op <= SSA_SHIFT_SIGNED) {
    shift_lanes(out, at, result, in);
  } else {
    put(out, code & WHOLE ? code : code | lanes_form(at->type), result, a, b);
  }
}

static void compare_lanes(assembly *out, const ssa_instruction *at, int result,
                          const location *in) {
  static const uint32_t codes[] = {
      [IS_EQUAL] = 0x2e208c00,      [IS_LESS] = 0x0e203400,         [IS_AT_MOST] = 0x0e203c00,
      [IS_BELOW] = 0x2e203400,      [IS_NOT_ABOVE] = 0x2e203c00,    [FLOAT_IS_EQUAL] = 0x0e20e400,
      [FLOAT_IS_LESS] = 0x2ea0e400, [FLOAT_IS_AT_MOST] = 0x2e20e400};
  uint32_t form = at->condition < FLOAT_IS_EQUAL
                      ? lanes_form(at->type)
                      : double_form(at->type) | (at->type.lanes == 1 ? ONE_LANE : WHOLE);
  put(out, codes[at->condition] | form, result, in[1].reg, in[0].reg);
}

static void blend(assembly *out, ssa_type type, int result, const location *in) {
  if (result == in[1].reg) {
    put(out, 0x6ee01c00, result, in[2].reg, in[0].reg);
  } else if (result == in[2].reg) {
    put(out, 0x6ea01c00, result, in[1].reg, in[0].reg);
  } else {
    move(out, type, in_register(result), in[0]);
    put(out, 0x6e601c00, result, in[1].reg, in[2].reg);
  }
}

static void multiply_add(assembly *out, ssa_type type, int result, const location *in) {
  if (type.lanes == 1) {
    put(out, 0x1f000000 | double_form(type) | (uint32_t)in[2].reg << 10, result, in[0].reg,
        in[1].reg);
    return;
  }
  int sum = result == in[0].reg || result == in[1].reg ? SPARE_VECTOR : result;
  move(out, type, in_register(sum), in[2]);
  put(out, 0x4e20cc00 | double_form(type), sum, in[0].reg, in[1].reg);
  move(out, type, in_register(result), in_register(sum));
}

static void encode_lanes(assembly *out, const ssa_instruction *at, int result, const location *in) {
  /* On one lane, and on all. */
  static const uint32_t float_codes[][2] = {[SSA_FLOAT_ADD] = {0x1e202800, 0x4e20d400},
                                            [SSA_FLOAT_SUBTRACT] = {0x1e203800, 0x4ea0d400},
                                            [SSA_FLOAT_MULTIPLY] = {0x1e200800, 0x6e20dc00},
                                            [SSA_FLOAT_DIVIDE] = {0x1e201800, 0x6e20fc00},
                                            [SSA_FLOAT_MINIMUM] = {0x1e205800, 0x4ea0f400},
                                            [SSA_FLOAT_MAXIMUM] = {0x1e204800, 0x4e20f400},
                                            [SSA_SQUARE_ROOT] = {0x1e21c000, 0x6ea1f800},
                                            [SSA_ROUND_EVEN] = {0x1e244000, 0x4e218800},
                                            [SSA_ROUND_DOWN] = {0x1e254000, 0x4e219800},
                                            [SSA_ROUND_UP] = {0x1e24c000, 0x4ea18800},
                                            [SSA_ROUND_TO_ZERO] = {0x1e25c000, 0x4ea19800}};
  ssa_type type = at->type;
  uint32_t form = double_form(type), source = long_form(ssa_type_of(out->f, at->in[0]).width), code;
  bool is_one = type.lanes == 1;
  switch (at->op) {
  case SSA_COMPARE: compare_lanes(out, at, result, in); return;
  case SSA_BLEND: blend(out, type, result, in); return;
  case SSA_MULTIPLY_ADD: multiply_add(out, type, result, in); return;
  case SSA_EXTEND_SIGNED: code = 0x0f20a400; break;
  case SSA_EXTEND_UNSIGNED: code = 0x2f20a400; break;
  case SSA_NARROW: code = 0x0ea12800; break;
  case SSA_TRANSFER: code = 0x1e270000 | form | source; break;
  case SSA_SPLAT: code = 0x4e000400 | (uint32_t)type.width << 16; break;
  case SSA_TO_FLOAT: code = form | (is_one ? 0x1e220000 | source : 0x4e21d800); break;
  case SSA_TO_INTEGER: code = form | 0x4ea1b800; break;
  case SSA_FLOAT_RESIZE:
    code = form ? (is_one ? 0x1e22c000 : 0x0e617800) : (is_one ? 0x1e624000 : 0x0e616800);
    break;
  default: code = form | float_codes[at->op][!is_one];
  }
  put(out, code, result, in[0].reg, in[1].reg);
}

static void encode_access(assembly *out, const ssa_instruction *at, int result,
                          const location *in) {
  bool stores = at->op == SSA_STORE;
  ssa_type type = stores ? ssa_type_of(out->f, at->in[2]) : at->type;
  int unit = out->f->areas.at[at->area].unit, bytes = (int)at->extent * type.lanes;
  int reg = stores ? in[2].reg : result, base = in[0].reg;
  access_kind kind = stores ? STORE : at->is_signed ? LOAD_SIGNED : LOAD;
  bool has_byte_lanes = type.bank == VECTORS && at->extent == 1;
  if (in[1].kind && at->op != SSA_ADDRESS && !at->number && bytes == unit) {
    put(out, access_code(type.bank, kind, bytes) | 0x38207800, reg, base, in[1].reg);
    return;
  }
  if (in[1].kind) {
    put(out, 0x8b000000 | (uint32_t)__builtin_ctz((unsigned)unit) << 10, SPARE, base, in[1].reg);
    base = SPARE;
  }
  if (at->op == SSA_ADDRESS) {
    set_number(out, FAR_OFFSET, (uint32_t)at->number);
    put(out, 0x8b000000, result, base, FAR_OFFSET);
    return;
  }
  if (has_byte_lanes && stores) {
    put(out, 0x0e612800, SPARE_VECTOR, reg, 0);
    put(out, 0x0e212800, reg = SPARE_VECTOR, SPARE_VECTOR, 0);
  }
  access(out, type.bank, kind, bytes, reg, base, (int32_t)at->number);
  if (has_byte_lanes && !stores) {
    put(out, 0x2f08a400, reg, reg, 0);
    put(out, 0x2f10a400, reg, reg, 0);
  }
}

static void encode(assembly *out, const ssa_instruction *at, int result, const location *in) {
  if (at->op == SSA_CALL) {
    access(out, GENERAL, LOAD, 8, SPARE, 0, offsetof(tile_kernel, run));
    put(out, 0xd63f0000, 0, SPARE, 0);
  } else if (at->op >= SSA_ADDRESS) {
    encode_access(out, at, result, in);
  } else if (at->type.bank == GENERAL) {
    encode_general(out, at, result, in);
  } else if (at->op <= SSA_MAX_UNSIGNED) {
    encode_integer_lanes(out, at, result, in);
  } else {
    encode_lanes(out, at, result, in);
  }
}

static bool has(const ssa *f, const ssa_instruction *at) {
  bool is_long = at->type.width == 8,
       is_high = at->op == SSA_HIGH_SIGNED || at->op == SSA_HIGH_UNSIGNED;
  ssa_type source = ssa_type_of(f, at->in[0]);
  if (at->type.bank == GENERAL) return is_long || !is_high;
  switch (at->op) {
  case SSA_DIVIDE_SIGNED:
  case SSA_DIVIDE_UNSIGNED:
  case SSA_ROTATE_LEFT:
  case SSA_FLOAT_LESSER:
  case SSA_FLOAT_GREATER: return false;
  case SSA_TO_FLOAT:
  case SSA_TO_INTEGER: return source.bank == GENERAL || source.width == at->type.width;
  case SSA_COMPARE: return at->condition != IS_UNEQUAL && at->condition < FLOAT_IS_UNEQUAL;
  default:
    return !is_long || !(is_high || at->op == SSA_MULTIPLY ||
                         (at->op >= SSA_MIN_SIGNED && at->op <= SSA_MAX_UNSIGNED));
  }
}

static bool takes_immediate(const ssa_instruction *at, int64_t number) {
  if (at->op >= SSA_SHIFT_LEFT && at->op <= SSA_ROTATE_LEFT)
    return number > 0 && number < 8 * at->type.width;
  return at->type.bank == GENERAL && number >= 0 &&
         (at->op <= SSA_SUBTRACT || at->op == SSA_COMPARE || at->op == SSA_CHOOSE ||
          at->op == SSA_EXIT || at->op == SSA_IF);
}

static bool takes_memory(const ssa_instruction *at) {
  (void)at;
  return false;
}

static void store_or_load_saved(assembly *out, uint32_t code) {
  for (int pair = 0; pair < SAVED_PAIRS; pair++) {
    int reg = FIRST_SAVED + 2 * pair;
    put(out, code | (uint32_t)(2 * pair << 15 | (reg + 1) << 10), reg, STACK, 0);
  }
}

static void enter(assembly *out) {
  put(out, 0xd1000000 | 16 * SAVED_PAIRS << 10, STACK, STACK, 0);
  store_or_load_saved(out, 0xa9000000);
  move(out, SSA_WORD, in_register(STATE), in_register(0));
  move(out, SSA_WORD, in_register(CONSTANTS), in_register(1));
  move(out, SSA_WORD, in_register(BUDGET), in_memory(STATE, 0));
}

static void leave(assembly *out, int outcome) {
  move(out, SSA_WORD, in_memory(STATE, 0), in_register(BUDGET));
  set_number(out, 0, (uint32_t)outcome);
  store_or_load_saved(out, 0xa9400000);
  put(out, 0x91000000 | 16 * SAVED_PAIRS << 10, STACK, STACK, 0);
  put(out, 0xd65f03c0, 0, 0, 0);
}

static size_t jump_if(assembly *out, uint32_t condition) {
  put(out, 0x54000000 | condition, 0, 0, 0);
  return out->bytes.count - 4;
}

static size_t jump_unless(assembly *out, const ssa_instruction *test, const location *in) {
  return jump_if(out, test ? compare(out, test, in) ^ 1 : 0xe);
}

static size_t spend(assembly *out, int work) {
  put(out, 0xf1000000 | (uint32_t)work << 10, BUDGET, BUDGET, 0);
  return jump_if(out, 0xc);
}

static void aim(assembly *out, size_t jump, size_t destination) {
  uint32_t field = ((uint32_t)(destination - jump) >> 2 & 0x7ffff) << 5;
  for (size_t i = 0; i < 3; i++) out->bytes.at[jump + i] |= (uint8_t)(field >> 8 * i);
}

/* V8 to V15 are left alone, since callers expect them kept. */
const processor aarch64_processor = {16,
                                     {0x1fc0ffff, 0x7fff00ff},
                                     0x1fc00000,
                                     {SPARE, SPARE_VECTOR},
                                     STATE,
                                     CONSTANTS,
                                     {0, 1, 2, 3, 4, 5},
                                     has,
                                     takes_immediate,
                                     takes_memory,
                                     encode,
                                     move,
                                     enter,
                                     leave,
                                     jump_unless,
                                     spend,
                                     aim};
