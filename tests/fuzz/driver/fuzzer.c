/* libFuzzer's entry points. The environment's FUZZ_TARGET names the target. */
#include "hlo/base/arena.h"
#include "hlo/op_table.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const fuzz_target *target;

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

int LLVMFuzzerInitialize(int *count, char ***words) {
  (void)count, (void)words;
  const char *name = getenv("FUZZ_TARGET");
  for (target = fuzz_targets; target->name; target++)
    if (name && strcmp(name, target->name) == 0) return 0;
  fputs("FUZZ_TARGET names no target\n", stderr);
  exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  fuzz_once(target, bytes, size);
  return 0;
}

static bool is_word(uint8_t byte) {
  return isalnum(byte) || byte == '-' || byte == '_' || byte == '.';
}

/* Another word of the same kind: a number, a type or an opcode. NULL for other words. */
static const char *word_like(uint64_t *seed, const char *word, size_t length, bool is_dimension) {
  static const char *const numbers[] = {"0",
                                        "1",
                                        "2",
                                        "3",
                                        "4",
                                        "5",
                                        "7",
                                        "8",
                                        "17",
                                        "33",
                                        "67",
                                        "-1",
                                        "-3",
                                        "2147483647",
                                        "4294967296",
                                        "36028797018963968",
                                        "9223372036854775807",
                                        "-9223372036854775808"};
  static const char *const bounds[] = {"<=0", "<=1", "<=2", "<=5", "<=19", "<=2147483647"};
  if (isdigit((uint8_t)word[word[0] == '-' && length > 1]))
    return is_dimension && random_bits(seed) % 3 == 0
               ? bounds[random_bits(seed) % COUNT_OF(bounds)]
               : numbers[random_bits(seed) % COUNT_OF(numbers)];
  if (type_named(word, length))
    return type_name((hlo_type)random_between(seed, HLO_PRED, TYPE_COUNT - 1));
  opcode code = opcode_named(word, length), other;
  if (code == OPCODE_COUNT) return NULL;
  do other = (opcode)random_between(seed, 0, OPCODE_COUNT - 1);
  while (op_table[other].arity != op_table[code].arity);
  return op_table[other].name;
}

static bool in_brackets(const uint8_t *bytes, size_t at) {
  while (at && (is_word(bytes[at - 1]) || strchr(",<=", bytes[at - 1]))) at--;
  return at && bytes[at - 1] == '[';
}

/* Random bytes seldom get past the verifier. This changes one word, or every occurrence of it, so
 * that shapes and types tend to stay consistent. Returns 0 if it changed nothing. */
static size_t replace_word(uint8_t *bytes, size_t size, size_t capacity, uint64_t *seed) {
  size_t start = random_bits(seed) % size, end = start, written = 0;
  while (start && is_word(bytes[start - 1])) start--;
  while (end < size && is_word(bytes[end])) end++;
  size_t length = end - start;
  bool is_dimension = in_brackets(bytes, start), everywhere = random_bits(seed) % 3;
  const char *other =
      length ? word_like(seed, (const char *)bytes + start, length, is_dimension) : NULL;
  if (!other) return 0;
  uint8_t *changed = malloc(capacity);
  for (size_t at = 0, next; at < size; at = next) {
    for (next = at + 1; is_word(bytes[at]) && next < size && is_word(bytes[next]);) next++;
    bool matches =
        at == start ||
        (everywhere && next - at == length && !memcmp(bytes + at, bytes + start, length) &&
         (in_brackets(bytes, at) == is_dimension || (other[0] != '<' && *seed % 2)));
    const char *piece = matches ? other + (other[0] == '<' && at && bytes[at - 1] == '=' ? 2 : 0)
                                : (const char *)bytes + at;
    size_t piece_size = matches ? strlen(piece) : next - at;
    if (piece_size > capacity - written) break;
    memcpy(changed + written, piece, piece_size);
    written += piece_size;
  }
  memcpy(bytes, changed, written);
  free(changed);
  return written;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
  uint64_t state = seed;
  int tries = target->is_text && size && random_bits(&state) % 3 ? 20 : 0;
  while (tries--) {
    size_t changed = replace_word(bytes, size, capacity, &state);
    if (changed) return changed;
  }
  return LLVMFuzzerMutate(bytes, size, capacity);
}
