#include "hlo/ir.h"

#include <string.h>

const op_info op_table[OPCODE_COUNT] = {
#define A(id) ATTRIBUTE_##id
#define OP(id, name, arity, callees, kinds, flags, rule, ...)                                      \
  {name, arity, callees, kinds, flags, {__VA_ARGS__}},
#include "hlo/ops.def"
};

const attribute_info attribute_table[ATTRIBUTE_COUNT] = {
#define ATTRIBUTE(id, name, kind, field, required, default_value, ...)                             \
  [ATTRIBUTE_##                                                                                    \
      id] = {name, HOLDS_##kind, offsetof(hlo_op, field), required, default_value, {__VA_ARGS__}},
#include "hlo/attributes.def"
};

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
