#include "cli/numbering.h"

#include <stdlib.h>
#include <string.h>

typedef struct numbered_computation {
  uintptr_t address;
  size_t number;
} numbered_computation;

static int by_address(const void *a, const void *b) {
  const numbered_computation *left = a, *right = b;
  return (left->address > right->address) - (left->address < right->address);
}

numbering number_module(const hlo_module *module) {
  size_t count = hlo_module_computation_count(module);
  numbering numbers = {module, count, 0, allocate(count + 1, sizeof(size_t)),
                       allocate(count, sizeof(numbered_computation))};
  for (size_t c = 0; c < count; c++) {
    const hlo_computation *computation = hlo_module_computation(module, c);
    numbers.by_address[c] = (numbered_computation){(uintptr_t)computation, c};
    numbers.first_op[c + 1] = numbers.op_count += hlo_computation_op_count(computation);
  }
  qsort(numbers.by_address, count, sizeof(numbered_computation), by_address);
  return numbers;
}

size_t computation_number(const numbering *numbers, const hlo_computation *computation) {
  numbered_computation key = {.address = (uintptr_t)computation};
  const numbered_computation *found =
      bsearch(&key, numbers->by_address, numbers->computation_count, sizeof key, by_address);
  return found->number;
}

bool has_opcode(const hlo_op *op, const char *opcode) {
  return strcmp(hlo_op_opcode(op), opcode) == 0;
}
