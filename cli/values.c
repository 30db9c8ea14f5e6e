#include "cli/values.h"

#include "hlo/base/words.h"

const char *shape_text(const hlo_shape *shape) {
  char *text;
  must(hlo_shape_to_string(shape, &text));
  return hold(hlo_free, text);
}

const char *value_text(const hlo_literal *value, bool is_whole) {
  char *text;
  must(hlo_literal_to_string(value, is_whole, &text));
  return hold(hlo_free, text);
}

hlo_literal *held_tuple(hlo_literal *const *elements, size_t count) {
  hlo_literal *tuple;
  must(hlo_literal_tuple(elements, count, &tuple));
  return hold_literal(tuple);
}

void print_json_string(FILE *out, const char *string) {
  fputc('"', out);
  for (const unsigned char *at = (const unsigned char *)string; *at;) {
    size_t length = utf8_length(at);
    if (*at == '"' || *at == '\\')
      fprintf(out, "\\%c", *at);
    else if (*at < ' ')
      fprintf(out, "\\u%04x", *at);
    else if (length)
      fwrite(at, 1, length, out);
    else
      fputs("\\ufffd", out);
    at += length ? length : 1;
  }
  fputc('"', out);
}
