#include "tests/proto/assemble.h"

static void add_varint(text *out, uint64_t value) {
  for (; value > 127; value >>= 7) text_add_char(out, (char)(value | 128));
  text_add_char(out, (char)value);
}

byte_string number_field(int number, int64_t value) {
  text out = {.memory = test_memory()};
  add_varint(&out, (uint64_t)number << 3);
  add_varint(&out, (uint64_t)value);
  return (byte_string){out.at, out.size};
}

byte_string bytes_field(int number, byte_string payload) {
  text out = {.memory = test_memory()};
  add_varint(&out, (uint64_t)number << 3 | 2);
  add_varint(&out, payload.size);
  text_append(&out, payload.at, payload.size);
  return (byte_string){out.at, out.size};
}

byte_string joined(const byte_string *pieces, size_t count) {
  text out = {.memory = test_memory()};
  for (size_t i = 0; i < count; i++) text_append(&out, pieces[i].at, pieces[i].size);
  return (byte_string){text_string(&out), out.size};
}
