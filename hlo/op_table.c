#include "hlo/ir.h"

#include <fnmatch.h>

const op_info op_table[OPCODE_COUNT] = {
#define A(id) ATTRIBUTE_##id
#define OP(id, name, arity, callees, kinds, flags, rule, reference, jvp, transpose, batch, ...)    \
  {name, arity, callees, kinds, flags, {__VA_ARGS__}},
#include "hlo/ops.def"
};

const attribute_info attribute_table[ATTRIBUTE_COUNT] = {
#define ATTRIBUTE(id, name, kind, field, required, default_value, ...)                             \
  [ATTRIBUTE_##                                                                                    \
      id] = {name, HOLDS_##kind, offsetof(hlo_op, field), required, default_value, {__VA_ARGS__}},
#include "hlo/attributes.def"
};

const target_info target_table[TARGET_COUNT] = {
#define TARGET(id, name, flags, ...) [TARGET_##id] = {name, flags},
#include "hlo/targets.def"
};

target_id target_named(const char *name) {
  for (target_id id = TARGET_NONE + 1; id < TARGET_COUNT; id++)
    if (*name == *target_table[id].name && fnmatch(target_table[id].name, name, 0) == 0) return id;
  return TARGET_NONE;
}

opcode opcode_named(const char *name, size_t length) {
  size_t low = 0, high = OPCODE_COUNT;
  while (low < high) {
    size_t middle = (low + high) / 2, same = 0;
    const char *row = op_table[middle].name;
    while (same < length && row[same] && row[same] == name[same]) same++;
    if (same == length && !row[same]) return (opcode)middle;
    if (same < length && (unsigned char)row[same] <= (unsigned char)name[same])
      low = middle + 1;
    else
      high = middle;
  }
  return OPCODE_COUNT;
}

scalar reduction_identity(opcode code, hlo_type type) {
  bool is_float = type_is(type, KIND_FLOAT);
  switch (code) {
  case OP_MAXIMUM: return type_lowest(type);
  case OP_MINIMUM: return type_highest(type);
  case OP_MULTIPLY: return is_float ? (scalar){.f = 1} : (scalar){.u = 1};
  case OP_AND: return (scalar){.u = UINT64_MAX};
  default:
    if (type_is(type, KIND_COMPLEX)) return (scalar){.c = __builtin_complex(-0.0, -0.0)};
    return is_float ? (scalar){.f = -0.0} : (scalar){.u = 0};
  }
}
