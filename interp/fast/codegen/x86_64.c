/* Encodes for x86-64 with AVX2, FMA and BMI2, or with AVX-512 as well. */
#include "interp/fast/codegen/processor.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };
enum { STATE = RBX, CONSTANTS = RBP, BUDGET = R12, SPARE_VECTOR = 15, SPARE_MASK = 1 };
enum { NO_INDEX = RSP };

static const uint8_t saved_registers[] = {RBX, RBP, R12, R13, R14, R15};

/* What the ModRM byte and those after it name: a register, or memory. */
typedef struct operand {
  bool is_memory;
  int base, index, scale; /* `scale` is a logarithm. */
  int32_t offset;
} operand;

static operand direct(int reg) { return (operand){false, reg, NO_INDEX, 0, 0}; }
static operand operand_at(location place) {
  return (operand){place.kind == IN_MEMORY, place.reg, NO_INDEX, 0, place.number};
}

/* An offset of one byte counts `unit` bytes; 0 forbids that form. */
static void put_operands(assembly *out, int reg, operand rm, int unit) {
  int field = (reg & 7) << 3, base = rm.base & 7;
  if (!rm.is_memory) {
    assembly_put(out, 0xc0 | field | base, 1);
    return;
  }
  bool is_short = unit && rm.offset % unit == 0 && rm.offset / unit == (int8_t)(rm.offset / unit);
  int mode = !rm.offset && base != RBP ? 0 : is_short ? 0x40 : 0x80;
  bool has_sib = rm.index != NO_INDEX || base == RSP;
  assembly_put(out, mode | field | (has_sib ? RSP : base), 1);
  if (has_sib) assembly_put(out, rm.scale << 6 | (rm.index & 7) << 3 | base, 1);
  if (mode)
    assembly_put(out, (uint32_t)(is_short ? rm.offset / unit : rm.offset), is_short ? 1 : 4);
}

/* An opcode above 0xff begins with 0x0f. `size` is that of the operands. */
static void general(assembly *out, int size, int opcode, int reg, operand rm) {
  int rex = (size == 8) << 3 | (reg >> 3) << 2 | (rm.index >> 3) << 1 | rm.base >> 3;
  if (size == 2) assembly_put(out, 0x66, 1);
  if (rex || size == 1) assembly_put(out, 0x40 | rex, 1);
  if (opcode > 0xff) assembly_put(out, 0x0f, 1);
  assembly_put(out, opcode & 0xff, 1);
  put_operands(out, reg, rm, 1);
}

/* The opcode of a VEX or EVEX instruction, with these. */
enum {
  P_66 = 1 << 8,
  P_F3 = 2 << 8,
  P_F2 = 3 << 8,
  M_0F = 1 << 10,
  M_38 = 2 << 10,
  M_3A = 3 << 10,
  W_ALWAYS = 1 << 12,
  W_EVEX = 1 << 13,
  ONLY_EVEX = 1 << 14,
  FULL_MEMORY = 1 << 15, /* Its memory operand is a whole vector. */
  MASKED = 1 << 16,      /* It leaves the lanes that SPARE_MASK lacks. */
};

static bool needs_evex(int bytes, int reg, int source, operand rm) {
  return bytes == 64 || (reg | source | rm.base) >= 16;
}

static void vector(assembly *out, int code, int bytes, int reg, int source, operand rm) {
  int prefix = code >> 8 & 3, map = code >> 10 & 3, sources = (~source & 15) << 3;
  bool is_evex = code & ONLY_EVEX || needs_evex(bytes, reg, source, rm);
  int x = rm.is_memory ? rm.index >> 3 : rm.base >> 4;
  int rxb = (~((reg >> 3 & 1) << 2 | x << 1 | (rm.base >> 3 & 1)) & 7) << 5;
  int w = code & W_ALWAYS || (is_evex && code & W_EVEX) ? 0x80 : 0;
  if (is_evex) {
    assembly_put(out, 0x62 | (rxb | (~reg & 16) | map) << 8 | (w | sources | 4 | prefix) << 16, 3);
    assembly_put(out, bytes / 32 << 5 | (~source & 16) >> 1 | (code & MASKED ? SPARE_MASK : 0), 1);
  } else if (map == 1 && !w && (rxb & 0x60) == 0x60) {
    assembly_put(out, 0xc5 | ((rxb & 0x80) | sources | bytes / 32 << 2 | prefix) << 8, 2);
  } else {
    assembly_put(out, 0xc4 | (rxb | map) << 8 | (w | sources | bytes / 32 << 2 | prefix) << 16, 3);
  }
  assembly_put(out, code & 0xff, 1);
  put_operands(out, reg, rm, !is_evex ? 1 : code & FULL_MEMORY ? bytes : 0);
}

static bool has_avx512(const ssa *f) { return f->target->vector_bytes == 64; }

static void move(assembly *out, ssa_type type, location to, location from) {
  bool stores = to.kind == IN_MEMORY;
  int reg = stores ? from.reg : to.reg;
  operand rm = operand_at(stores ? to : from);
  if (!rm.is_memory && rm.base == reg) return;
  if (type.bank == GENERAL)
    general(out, type.width, stores ? 0x89 : 0x8b, reg, rm);
  else
    vector(out, M_0F | FULL_MEMORY | (0x10 + stores), held_bytes(type), reg, 0, rm);
}

/* `extension` is 0 for add, 1 or, 4 and, 5 subtract, 6 xor and 7 compare. */
static void arithmetic(assembly *out, int width, int extension, int reg, location b) {
  if (b.kind != IMMEDIATE) {
    general(out, width, extension << 3 | 3, reg, operand_at(b));
    return;
  }
  general(out, width, 0x83, extension, direct(reg));
  assembly_put(out, (uint8_t)b.number, 1);
}

/* Returns the code of the condition. Its lowest bit negates it. */
static int compare(assembly *out, const ssa_instruction *at, const location *in) {
  static const uint8_t codes[] = {0x4, 0x5, 0xc, 0xe, 0x2, 0x6};
  arithmetic(out, ssa_type_of(out->f, at->in[0]).width, 7, in[0].reg, in[1]);
  return codes[at->condition];
}

static bool is_in(location place, int reg) { return place.kind == IN_REGISTER && place.reg == reg; }

static void choose(assembly *out, ssa_type type, int condition, int result, location a,
                   location b) {
  if (is_in(a, result)) {
    general(out, type.width, 0x140 | (condition ^ 1), result, operand_at(b));
    return;
  }
  move(out, type, in_register(result), b);
  general(out, type.width, 0x140 | condition, result, operand_at(a));
}

static void two_address(assembly *out, const ssa_instruction *at, int result, location a,
                        location b) {
  static const uint8_t extensions[] = {
      [SSA_ADD] = 0, [SSA_SUBTRACT] = 5, [SSA_AND] = 4, [SSA_OR] = 1, [SSA_XOR] = 6};
  int width = at->type.width;
  if (is_in(b, result) && !is_in(a, result)) {
    if (at->op == SSA_SUBTRACT) general(out, width, 0xf7, 3, direct(result));
    if (at->op == SSA_SUBTRACT)
      arithmetic(out, width, 0, result, a);
    else
      two_address(out, at, result, b, a);
  } else if (at->op == SSA_ADD && !is_in(a, result) && b.kind != IN_MEMORY) {
    general(out, width, 0x8d, result,
            (operand){true, a.reg, b.kind == IMMEDIATE ? NO_INDEX : b.reg, 0, b.number});
  } else if (at->op == SSA_MULTIPLY && b.kind == IMMEDIATE) {
    general(out, width, 0x6b, result, direct(a.reg));
    assembly_put(out, (uint8_t)b.number, 1);
  } else {
    move(out, at->type, in_register(result), a);
    if (at->op == SSA_MULTIPLY)
      general(out, width, 0x1af, result, operand_at(b));
    else
      arithmetic(out, width, extensions[at->op], result, b);
  }
}

/* These work in RAX and RDX, and may find b in the second. */
static void double_width(assembly *out, const ssa_instruction *at, int result, const location *in) {
  int width = at->type.width, extension = at->op == SSA_HIGH_UNSIGNED     ? 4
                                          : at->op == SSA_HIGH_SIGNED     ? 5
                                          : at->op == SSA_DIVIDE_UNSIGNED ? 6
                                                                          : 7;
  operand kept = {true, RSP, NO_INDEX, 0, 0};
  general(out, 8, 0x89, RDX, kept);
  move(out, at->type, in_register(RAX), in[0]);
  if (at->op == SSA_DIVIDE_UNSIGNED) arithmetic(out, 4, 6, RDX, in_register(RDX));
  if (at->op == SSA_DIVIDE_SIGNED) assembly_put(out, width == 8 ? 0x9948 : 0x99, width / 4);
  general(out, width, 0xf7, extension, is_in(in[1], RDX) ? kept : operand_at(in[1]));
  move(out, at->type, in_register(result), in_register(extension < 6 ? RDX : RAX));
  if (result != RDX) general(out, 8, 0x8b, RDX, kept);
}

static void shift(assembly *out, const ssa_instruction *at, int result, const location *in) {
  static const int prefixes[] = {P_66, P_F2, P_F3}, extensions[] = {4, 5, 7};
  int which = at->op - SSA_SHIFT_LEFT, w = at->type.width == 8 ? W_ALWAYS : 0;
  if (at->op == SSA_ROTATE_LEFT) {
    vector(out, P_F2 | M_3A | w | 0xf0, 16, result, 0, direct(in[0].reg));
    assembly_put(out, (uint8_t)(8 * at->type.width - in[1].number), 1);
  } else if (in[1].kind == IMMEDIATE) {
    move(out, at->type, in_register(result), in[0]);
    general(out, at->type.width, 0xc1, extensions[which], direct(result));
    assembly_put(out, (uint8_t)in[1].number, 1);
  } else {
    vector(out, prefixes[which] | M_38 | w | 0xf7, 16, result, in[1].reg, direct(in[0].reg));
  }
}

/* The prefix and width of a float instruction, on one lane or all. */
static int float_form(ssa_type type) {
  if (type.lanes == 1) return type.width == 4 ? P_F3 : P_F2 | W_EVEX;
  return FULL_MEMORY | (type.width == 4 ? 0 : P_66 | W_EVEX);
}

static void encode_general(assembly *out, const ssa_instruction *at, int result,
                           const location *in) {
  static const uint8_t keeps_first[] = {0xc, 0xf, 0x2, 0x7};
  int width = at->type.width, w = width == 8 ? W_ALWAYS : 0;
  operand a = operand_at(in[0]);
  switch (at->op) {
  case SSA_HIGH_SIGNED:
  case SSA_HIGH_UNSIGNED:
  case SSA_DIVIDE_SIGNED:
  case SSA_DIVIDE_UNSIGNED: double_width(out, at, result, in); break;
  case SSA_SHIFT_LEFT:
  case SSA_SHIFT_RIGHT:
  case SSA_SHIFT_SIGNED:
  case SSA_ROTATE_LEFT: shift(out, at, result, in); break;
  case SSA_MIN_SIGNED:
  case SSA_MAX_SIGNED:
  case SSA_MIN_UNSIGNED:
  case SSA_MAX_UNSIGNED:
    arithmetic(out, width, 7, in[0].reg, in[1]);
    choose(out, at->type, keeps_first[at->op - SSA_MIN_SIGNED], result, in[0], in[1]);
    break;
  case SSA_COUNTER: move(out, at->type, in_register(result), in[0]); break;
  case SSA_EXTEND_SIGNED: general(out, 8, 0x63, result, a); break;
  case SSA_EXTEND_UNSIGNED:
  case SSA_NARROW: general(out, 4, 0x8b, result, a); break;
  case SSA_TRANSFER: vector(out, P_66 | M_0F | w | 0x7e, 16, in[0].reg, 0, direct(result)); break;
  case SSA_TO_INTEGER:
    vector(out, (ssa_type_of(out->f, at->in[0]).width == 4 ? P_F3 : P_F2) | M_0F | w | 0x2c, 16,
           result, 0, a);
    break;
  case SSA_COMPARE:
    arithmetic(out, 4, 6, RAX, in_register(RAX));
    general(out, 4, 0x190 | compare(out, at, in), 0, direct(RAX));
    general(out, 4, 0x8b, result, direct(RAX));
    break;
  case SSA_CHOOSE: choose(out, at->type, compare(out, at, in), result, in[2], in[3]); break;
  default: two_address(out, at, result, in[0], in[1]);
  }
}

static void compare_lanes(assembly *out, const ssa_instruction *at, int result,
                          const location *in) {
  static const uint8_t predicates[] = {0, 1, 2, 4, 3};
  int bytes = held_bytes(at->type), w = at->type.width == 8 ? W_EVEX : 0, code;
  bool is_float = at->condition >= FLOAT_IS_EQUAL, is_turned = at->condition == IS_LESS;
  if (is_float)
    code = float_form(at->type) | M_0F | 0xc2;
  else if (w)
    code = P_66 | M_38 | w | (is_turned ? 0x37 : 0x29);
  else
    code = P_66 | M_0F | (is_turned ? 0x66 : 0x76);
  int left = in[is_turned].reg;
  operand right = operand_at(in[!is_turned]);
  bool by_mask = needs_evex(bytes, result, left, right);
  vector(out, code | (by_mask ? ONLY_EVEX : 0), bytes, by_mask ? SPARE_MASK : result, left, right);
  if (is_float) assembly_put(out, predicates[at->condition - FLOAT_IS_EQUAL], 1);
  if (by_mask)
    vector(out, P_F3 | M_38 | ONLY_EVEX | w | 0x38, bytes, result, 0, direct(SPARE_MASK));
}

/* For an instruction that overwrites one of its three operands, whichever is in the result's
 * register, or else a copy of operand `usual`. Returns which. */
static int overwritten(assembly *out, ssa_type type, int result, const location *in, int usual) {
  for (int i = 0; i < 3; i++)
    if (is_in(in[(usual + i) % 3], result)) return (usual + i) % 3;
  move(out, type, in_register(result), in[usual]);
  return usual;
}

static void blend(assembly *out, ssa_type type, int result, const location *in) {
  static const uint8_t tables[] = {0xca, 0xe2, 0xb8};
  int bytes = held_bytes(type);
  if (!has_avx512(out->f)) {
    vector(out, P_66 | M_3A | (type.width == 4 ? 0x4a : 0x4b), bytes, result, in[2].reg,
           direct(in[1].reg));
    assembly_put(out, in[0].reg << 4, 1);
    return;
  }
  int first = overwritten(out, type, result, in, 0);
  vector(out, P_66 | M_3A | ONLY_EVEX | 0x25, bytes, result, in[first == 0].reg,
         direct(in[first == 2 ? 1 : 2].reg));
  assembly_put(out, tables[first], 1);
}

static void multiply_add(assembly *out, ssa_type type, int result, const location *in) {
  int code = P_66 | M_38 | (type.width == 8 ? W_ALWAYS : 0) | (type.lanes == 1);
  int first = overwritten(out, type, result, in, 2), bytes = held_bytes(type);
  if (first == 2)
    vector(out, code | 0xb8, bytes, result, in[0].reg, operand_at(in[1]));
  else if (first == 0)
    vector(out, code | 0x98, bytes, result, in[2].reg, operand_at(in[1]));
  else
    vector(out, code | 0x98, bytes, result, in[2].reg, operand_at(in[0]));
}

static void shuffle(assembly *out, int code, int bytes, int result, int source, int from,
                    int order) {
  vector(out, code, bytes, result, source, direct(from));
  assembly_put(out, (uint8_t)order, 1);
}

/* Multiplies the even lanes and the odd ones apart. */
static void high_lanes(assembly *out, const ssa_instruction *at, int result, const location *in) {
  int bytes = held_bytes(at->type);
  int code = P_66 | W_EVEX | (at->op == SSA_HIGH_SIGNED ? M_38 | 0x28 : M_0F | 0xf4);
  shuffle(out, P_66 | M_0F | 0x70, bytes, SPARE_VECTOR, 0, in[0].reg, 0xf5);
  vector(out, code, bytes, SPARE_VECTOR, SPARE_VECTOR, operand_at(in[1]));
  vector(out, code, bytes, result, in[0].reg, operand_at(in[1]));
  shuffle(out, M_0F | 0xc6, bytes, result, result, SPARE_VECTOR, 0xdd);
  shuffle(out, P_66 | M_0F | 0x70, bytes, result, 0, result, 0xd8);
}

/* VRANGE orders zeros, but passes over a NaN. The sum has that. */
static void float_extreme(assembly *out, const ssa_instruction *at, int result,
                          const location *in) {
  enum { ORDERED = 7, SIGN_OF_CHOSEN = 4 };
  int form = float_form(at->type) | ONLY_EVEX, bytes = held_bytes(at->type);
  int range = P_66 | M_3A | ONLY_EVEX | MASKED | (form & W_EVEX) | (0x50 + (at->type.lanes == 1));
  vector(out, form | M_0F | 0xc2, bytes, SPARE_MASK, in[0].reg, operand_at(in[1]));
  assembly_put(out, ORDERED, 1);
  vector(out, form | M_0F | 0x58, bytes, SPARE_VECTOR, in[0].reg, operand_at(in[1]));
  vector(out, range, bytes, SPARE_VECTOR, in[0].reg, operand_at(in[1]));
  assembly_put(out, SIGN_OF_CHOSEN | (at->op == SSA_FLOAT_MAXIMUM), 1);
  move(out, at->type, in_register(result), in_register(SPARE_VECTOR));
}

static void shift_lanes(assembly *out, const ssa_instruction *at, int result, const location *in) {
  static const uint8_t by_lanes[] = {0x47, 0x45, 0x46}, extensions[] = {6, 2, 4, 1};
  int which = at->op - SSA_SHIFT_LEFT, bytes = held_bytes(at->type);
  bool is_long = at->type.width == 8;
  int flags = P_66 | (which == 3 || (which == 2 && is_long) ? ONLY_EVEX : 0);
  if (in[1].kind == IMMEDIATE)
    shuffle(out, flags | M_0F | (is_long ? W_EVEX : 0) | (0x72 + (is_long && which < 2)), bytes,
            extensions[which], result, in[0].reg, in[1].number);
  else
    vector(out, flags | M_38 | (is_long ? W_ALWAYS : 0) | by_lanes[which], bytes, result, in[0].reg,
           operand_at(in[1]));
}

static void narrow_lanes(assembly *out, ssa_type type, int result, int from) {
  if (type.lanes == 1) {
    move(out, type, in_register(result), in_register(from));
  } else if (has_avx512(out->f)) {
    vector(out, P_F3 | M_38 | ONLY_EVEX | 0x35, 2 * ssa_bytes(type), from, 0, direct(result));
  } else {
    shuffle(out, P_66 | M_0F | 0x70, 32, result, 0, from, 0x08);
    shuffle(out, P_66 | M_3A | W_ALWAYS | 0x00, 32, result, 0, result, 0x08);
  }
}

/* By width. 0 if there is none. */
static const int integer_codes[SSA_MAX_UNSIGNED + 1][2] = {
    [SSA_ADD] = {M_0F | 0xfe, M_0F | 0xd4},
    [SSA_SUBTRACT] = {M_0F | 0xfa, M_0F | 0xfb},
    [SSA_MULTIPLY] = {M_38 | 0x40, M_38 | ONLY_EVEX | 0x40},
    [SSA_AND] = {M_0F | 0xdb, M_0F | 0xdb},
    [SSA_OR] = {M_0F | 0xeb, M_0F | 0xeb},
    [SSA_XOR] = {M_0F | 0xef, M_0F | 0xef},
    [SSA_MIN_SIGNED] = {M_38 | 0x39, M_38 | ONLY_EVEX | 0x39},
    [SSA_MAX_SIGNED] = {M_38 | 0x3d, M_38 | ONLY_EVEX | 0x3d},
    [SSA_MIN_UNSIGNED] = {M_38 | 0x3b, M_38 | ONLY_EVEX | 0x3b},
    [SSA_MAX_UNSIGNED] = {M_38 | 0x3f, M_38 | ONLY_EVEX | 0x3f}};

static void convert_lanes(assembly *out, const ssa_instruction *at, int result, int from) {
  ssa_type type = at->type, source = ssa_type_of(out->f, at->in[0]);
  int bytes = held_bytes(type.width == 8 ? type : source), w = source.width == 8 ? W_ALWAYS : 0;
  int code = 0, merged = 0; /* An instruction on one lane takes the others from `merged`. */
  switch (at->op) {
  case SSA_EXTEND_SIGNED: code = P_66 | M_38 | 0x25; break;
  case SSA_EXTEND_UNSIGNED: code = P_66 | M_38 | 0x35; break;
  case SSA_TRANSFER: code = P_66 | M_0F | w | 0x6e; break;
  case SSA_SPLAT:
    code = P_66 | M_38 | (w ? W_EVEX | 0x59 : 0x58);
    bytes = held_bytes(type);
    break;
  case SSA_FLOAT_RESIZE:
    code = float_form(source) | M_0F | 0x5a;
    merged = type.lanes == 1 ? from : 0;
    break;
  case SSA_TO_INTEGER: code = M_0F | (w ? P_66 | ONLY_EVEX | w | 0x7a : P_F3 | 0x5b); break;
  default:
    code = M_0F | (w ? P_F3 | ONLY_EVEX | w | 0xe6 : 0x5b);
    if (type.lanes > 1) break;
    vector(out, M_0F | 0x57, 16, merged = result, result, direct(result));
    code = (type.width == 4 ? P_F3 : P_F2) | M_0F | w | 0x2a;
  }
  vector(out, code, bytes, result, merged, direct(from));
}

static void encode_lanes(assembly *out, const ssa_instruction *at, int result, const location *in) {
  static const uint8_t float_codes[] = {0x58, 0x5c, 0x59, 0x5e, 0, 0, 0x5d, 0x5f};
  ssa_type type = at->type;
  int bytes = held_bytes(type), merged = type.lanes == 1 ? in[0].reg : 0;
  bool is_long = type.width == 8;
  int w = is_long ? W_EVEX : 0;
  if (at->op == SSA_HIGH_SIGNED || at->op == SSA_HIGH_UNSIGNED)
    high_lanes(out, at, result, in);
  else if (at->op >= SSA_SHIFT_LEFT && at->op <= SSA_ROTATE_LEFT)
    shift_lanes(out, at, result, in);
  else if (at->op <= SSA_MAX_UNSIGNED)
    vector(out, integer_codes[at->op][is_long] | P_66 | FULL_MEMORY | w, bytes, result, in[0].reg,
           operand_at(in[1]));
  else if (at->op == SSA_FLOAT_MINIMUM || at->op == SSA_FLOAT_MAXIMUM)
    float_extreme(out, at, result, in);
  else if (at->op <= SSA_FLOAT_GREATER)
    vector(out, float_form(type) | M_0F | float_codes[at->op - SSA_FLOAT_ADD], bytes, result,
           in[0].reg, operand_at(in[1]));
  else if (at->op == SSA_SQUARE_ROOT)
    vector(out, float_form(type) | M_0F | 0x51, bytes, result, merged, direct(in[0].reg));
  else if (at->op <= SSA_ROUND_TO_ZERO)
    shuffle(out, P_66 | M_3A | w | (0x08 + is_long + 2 * (type.lanes == 1)), bytes, result, merged,
            in[0].reg, 8 | (at->op - SSA_ROUND_EVEN));
  else if (at->op == SSA_NARROW)
    narrow_lanes(out, type, result, in[0].reg);
  else if (at->op <= SSA_TO_INTEGER)
    convert_lanes(out, at, result, in[0].reg);
  else if (at->op == SSA_MULTIPLY_ADD)
    multiply_add(out, type, result, in);
  else if (at->op == SSA_COMPARE)
    compare_lanes(out, at, result, in);
  else
    blend(out, type, result, in);
}

/* Each lane holds 0 or 1. */
static void store_bytes(assembly *out, ssa_type type, int reg, operand to) {
  if (has_avx512(out->f)) {
    vector(out, P_F3 | M_38 | ONLY_EVEX | 0x31, ssa_bytes(type), reg, 0, to);
    return;
  }
  vector(out, P_66 | M_3A | 0x39, 32, reg, 0, direct(SPARE_VECTOR));
  assembly_put(out, 1, 1);
  vector(out, P_66 | M_0F | 0x6b, 16, SPARE_VECTOR, reg, direct(SPARE_VECTOR));
  vector(out, P_66 | M_0F | 0x63, 16, SPARE_VECTOR, SPARE_VECTOR, direct(SPARE_VECTOR));
  vector(out, P_66 | M_0F | (type.lanes == 8 ? W_ALWAYS : 0) | 0x7e, 16, SPARE_VECTOR, 0, to);
}

static void encode_access(assembly *out, const ssa_instruction *at, int result,
                          const location *in) {
  int unit = out->f->areas.at[at->area].unit, size = (int)at->extent;
  operand place = {true, in[0].reg, in[1].kind ? in[1].reg : NO_INDEX,
                   __builtin_ctz((unsigned)unit), (int32_t)at->number};
  bool stores = at->op == SSA_STORE;
  ssa_type type = stores ? ssa_type_of(out->f, at->in[2]) : at->type;
  int reg = stores ? in[2].reg : result;
  if (at->op == SSA_ADDRESS)
    general(out, 8, 0x8d, result, place);
  else if (type.bank == GENERAL && stores)
    general(out, size, size == 1 ? 0x88 : 0x89, reg, place);
  else if (type.bank == GENERAL && size < 4)
    general(out, 4, 0x1b6 + (size == 2) + 8 * at->is_signed, reg, place);
  else if (type.bank == GENERAL)
    general(out, size, 0x8b, reg, place);
  else if (size == 1 && stores)
    store_bytes(out, type, reg, place);
  else if (size == 1)
    vector(out, P_66 | M_38 | 0x31, ssa_bytes(type), reg, 0, place);
  else
    vector(out, float_form(type) | M_0F | (0x10 + stores), held_bytes(type), reg, 0, place);
}

static void clear_upper_lanes(assembly *out) { assembly_put(out, 0x77f8c5, 3); }

static void encode(assembly *out, const ssa_instruction *at, int result, const location *in) {
  if (at->op == SSA_CALL)
    general(out, 4, 0xff, 2, (operand){true, RDI, NO_INDEX, 0, offsetof(tile_kernel, run)});
  else if (at->op >= SSA_ADDRESS)
    encode_access(out, at, result, in);
  else if (at->type.bank == GENERAL)
    encode_general(out, at, result, in);
  else
    encode_lanes(out, at, result, in);
}

static bool has(const ssa *f, const ssa_instruction *at) {
  bool is_long = at->type.width == 8, is_wide = has_avx512(f);
  ssa_type source = ssa_type_of(f, at->in[0]);
  if (at->type.bank == GENERAL)
    return is_long || (at->op != SSA_HIGH_SIGNED && at->op != SSA_HIGH_UNSIGNED);
  switch (at->op) {
  case SSA_HIGH_SIGNED:
  case SSA_HIGH_UNSIGNED: return !is_long && ssa_at(f, at->in[1])->op == SSA_CONSTANT;
  case SSA_DIVIDE_SIGNED:
  case SSA_DIVIDE_UNSIGNED: return false;
  case SSA_FLOAT_MINIMUM:
  case SSA_FLOAT_MAXIMUM: /* With a constant, they are quicker spelled out. */
    return is_wide && ssa_at(f, at->in[1])->op != SSA_CONSTANT;
  case SSA_SHIFT_SIGNED: return !is_long || is_wide;
  case SSA_ROTATE_LEFT: return is_wide;
  case SSA_TO_FLOAT:
  case SSA_TO_INTEGER:
    return source.bank == GENERAL || (source.width == at->type.width && (!is_long || is_wide));
  case SSA_COMPARE:
    return at->condition == IS_EQUAL || at->condition == IS_LESS || at->condition >= FLOAT_IS_EQUAL;
  default:
    return at->op > SSA_MAX_UNSIGNED || is_wide || !(integer_codes[at->op][is_long] & ONLY_EVEX);
  }
}

static bool takes_immediate(const ssa_instruction *at, int64_t number) {
  if (at->op >= SSA_SHIFT_LEFT && at->op <= SSA_ROTATE_LEFT)
    return number >= 0 && number < 8 * at->type.width;
  return at->type.bank == GENERAL &&
         (at->op <= SSA_MULTIPLY || (at->op >= SSA_AND && at->op <= SSA_XOR) ||
          at->op == SSA_COMPARE || at->op == SSA_CHOOSE || at->op == SSA_EXIT || at->op == SSA_IF);
}

static bool takes_memory(const ssa_instruction *at) {
  if (at->op >= SSA_SHIFT_LEFT && at->op <= SSA_ROTATE_LEFT) return false;
  if (at->op == SSA_COMPARE) return at->type.bank == GENERAL || at->condition != IS_LESS;
  return at->op <= SSA_MULTIPLY_ADD || at->op == SSA_CHOOSE || at->op == SSA_EXIT ||
         at->op == SSA_IF;
}

static void push_or_pop(assembly *out, int opcode, int reg) {
  if (reg >= R8) assembly_put(out, 0x41, 1);
  assembly_put(out, opcode | (reg & 7), 1);
}

/* The last push aligns the stack, and makes room for double_width. */
static void enter(assembly *out) {
  assembly_put(out, 0xfa1e0ff3, 4); /* ENDBR64 */
  for (size_t i = 0; i < COUNT_OF(saved_registers); i++) push_or_pop(out, 0x50, saved_registers[i]);
  push_or_pop(out, 0x50, RAX);
  move(out, SSA_WORD, in_register(STATE), in_register(RDI));
  move(out, SSA_WORD, in_register(CONSTANTS), in_register(RSI));
  move(out, SSA_WORD, in_register(BUDGET), in_memory(STATE, 0));
}

static void leave(assembly *out, int outcome) {
  move(out, SSA_WORD, in_memory(STATE, 0), in_register(BUDGET));
  push_or_pop(out, 0x58, RAX);
  for (size_t i = COUNT_OF(saved_registers); i-- > 0;) push_or_pop(out, 0x58, saved_registers[i]);
  assembly_put(out, 0xb8 | (uint64_t)(uint32_t)outcome << 8, 5);
  clear_upper_lanes(out);
  assembly_put(out, 0xc3, 1);
}

static size_t jump_if(assembly *out, int condition) {
  assembly_put(out, 0x800f | (uint64_t)condition << 8, 6);
  return out->bytes.count;
}

static size_t jump_unless(assembly *out, const ssa_instruction *test, const location *in) {
  if (test) return jump_if(out, compare(out, test, in) ^ 1);
  assembly_put(out, 0xe9, 5);
  return out->bytes.count;
}

static size_t spend(assembly *out, int work) {
  general(out, 8, 0x81, 5, direct(BUDGET));
  assembly_put(out, (uint32_t)work, 4);
  return jump_if(out, 0xf);
}

static void aim(assembly *out, size_t jump, size_t destination) {
  for (size_t i = 0; i < 4; i++)
    out->bytes.at[jump - 4 + i] = (uint8_t)((destination - jump) >> 8 * i);
}

#define PROCESSOR(bytes, vector_registers)                                                         \
  {                                                                                                \
    bytes,                                                                                         \
        {0xffff & ~(1 << RAX | 1 << RSP | 1 << STATE | 1 << CONSTANTS | 1 << BUDGET),              \
         vector_registers & ~(1u << SPARE_VECTOR)},                                                \
        1 << R13 | 1 << R14 | 1 << R15, {RAX, SPARE_VECTOR}, STATE, CONSTANTS,                     \
        {RDI, RSI, RDX, RCX, R8, R9}, has, takes_immediate, takes_memory, encode, move, enter,     \
        leave, jump_unless, spend, aim                                                             \
  }

const processor avx2_processor = PROCESSOR(32, 0xffffu);
const processor avx512_processor = PROCESSOR(64, 0xffffffffu);
