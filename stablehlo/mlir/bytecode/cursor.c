/* The numbers, lists and sections that bytecode is made of. */
#include "stablehlo/mlir/bytecode/reader.h"

#include <inttypes.h>

enum { SECTION_IS_ALIGNED = 0x80 };

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_STRINGS] = "the section of strings",
    [SECTION_DIALECTS] = "the section of dialects",
    [SECTION_ENTRIES] = "the section of attributes and types",
    [SECTION_ENTRY_SIZES] = "the index of attributes and types",
    [SECTION_OPS] = "the section of ops",
    [SECTION_RESOURCES] = "the section of resources",
    [SECTION_RESOURCE_SIZES] = "the index of resources",
    [SECTION_DIALECT_VERSION] = "a dialect's version",
    [SECTION_PROPERTIES] = "the section of properties"};

byte_string take_bytes(cursor *in, uint64_t size) {
  if (size > in->end - in->at) BAD_BYTECODE(in, in->at, "%s is cut short", in->what);
  byte_string bytes = {in->module->source.at + in->at, size};
  in->at += size;
  return bytes;
}

uint8_t take_byte(cursor *in) { return (uint8_t)*take_bytes(in, 1).at; }

/* The first byte's trailing zeros count the bytes that follow it. */
uint64_t take_varint(cursor *in) {
  uint8_t first = take_byte(in);
  if (first & 1) return first >> 1;
  int more = first ? __builtin_ctz(first) : 8;
  uint64_t rest = 0;
  memcpy(&rest, take_bytes(in, (size_t)more).at, (size_t)more);
  return first ? (rest << 8 | first) >> (more + 1) : rest;
}

int64_t take_signed(cursor *in) {
  uint64_t zigzag = take_varint(in);
  return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

uint64_t take_flagged(cursor *in, bool *flag) {
  uint64_t both = take_varint(in);
  *flag = both & 1;
  return both >> 1;
}

size_t checked_count(const cursor *in, uint64_t count) {
  if (count > in->end - in->at)
    BAD_BYTECODE(in, in->at, "%s has no room for %" PRIu64 " more items", in->what, count);
  return count;
}

size_t take_count(cursor *in) { return checked_count(in, take_varint(in)); }

size_t checked_index(const cursor *in, uint64_t index, size_t count, const char *thing) {
  if (index >= count)
    BAD_BYTECODE(in, in->at - 1, "%s names %s %" PRIu64 ", but there are only %zu", in->what, thing,
                 index, count);
  return index;
}

size_t take_index(cursor *in, size_t count, const char *thing) {
  return checked_index(in, take_varint(in), count, thing);
}

cursor take_part(cursor *in, uint64_t size, const char *what) {
  if (size > in->end - in->at)
    BAD_BYTECODE(in, in->at, "%s is cut short: %s takes %" PRIu64 " bytes, but %zu are left",
                 in->what, what, size, in->end - in->at);
  in->at += size;
  return (cursor){in->module, what, in->at - size, in->at};
}

cursor take_section(cursor *in, bytecode_section *id) {
  size_t start = in->at;
  uint8_t first = take_byte(in), number = first & ~SECTION_IS_ALIGNED;
  if (number >= SECTION_COUNT) BAD_BYTECODE(in, start, "no section has the number %d", number);
  *id = number;
  uint64_t size = take_varint(in), alignment = first & SECTION_IS_ALIGNED ? take_varint(in) : 1;
  if (__builtin_popcountll(alignment) != 1)
    BAD_BYTECODE(in, start, "a section's alignment must be a power of two");
  take_bytes(in, -in->at & (alignment - 1));
  return take_part(in, size, section_names[number]);
}

cursor take_section_of(cursor *in, bytecode_section id) {
  size_t start = in->at;
  bytecode_section found;
  cursor section = take_section(in, &found);
  if (found != id) BAD_BYTECODE(in, start, "expected %s", section_names[id]);
  return section;
}

void require_end(const cursor *in) {
  if (in->at != in->end)
    BAD_BYTECODE(in, in->at, "%s has %zu bytes too many", in->what, in->end - in->at);
}
