/* Places in the user's program, which are builtin attributes. */
#include "stablehlo/mlir/bytecode/reader.h"

enum {
  LOCATION_CALL_SITE = 10,
  LOCATION_LINE,
  LOCATION_FUSED,
  LOCATION_FUSED_WITH_NOTE,
  LOCATION_NAME,
  LOCATION_RANGE = 22
};

/* A file, and then a line, a column and the end of a range, as far as `count` goes. */
static mlir_location take_line(bytecode_reader *reader, cursor *in, bool has_count) {
  mlir_location location = {.source.file = take_attribute_of(reader, in, MLIR_TEXT).text.at};
  size_t count = has_count ? take_count(in) : 2;
  if (count > 0) location.source.line = (int32_t)(take_varint(in) & INT32_MAX);
  if (count > 1) location.source.column = (int32_t)(take_varint(in) & INT32_MAX);
  return location;
}

/* The first that has a line, under the first name. */
static mlir_location take_fused(bytecode_reader *reader, cursor *in) {
  mlir_location location = {0};
  for (size_t left = take_count(in); left && !location.source.file; left--) {
    const char *name = location.source.name;
    location = take_location(reader, in);
    if (name) location.source.name = name;
  }
  return location;
}

static mlir_location take_named(bytecode_reader *reader, cursor *in) {
  const char *name = take_attribute_of(reader, in, MLIR_TEXT).text.at;
  mlir_location location = take_location(reader, in);
  location.source.name = name;
  return location;
}

static mlir_location decode_location(bytecode_reader *reader, cursor *in) {
  switch (take_varint(in)) {
  case LOCATION_CALL_SITE: return take_location(reader, in);
  case LOCATION_LINE: return take_line(reader, in, false);
  case LOCATION_RANGE: return take_line(reader, in, true);
  case LOCATION_FUSED:
  case LOCATION_FUSED_WITH_NOTE: return take_fused(reader, in);
  case LOCATION_NAME: return take_named(reader, in);
  default: return (mlir_location){0};
  }
}

/* No program is refused for how deep its locations go: what lies too deep is unknown. */
mlir_location take_location(bytecode_reader *reader, cursor *from) {
  bytecode_entry *entry =
      &reader->attributes.at[take_index(from, reader->attributes.count, "attribute")];
  if (entry->location) return *entry->location;
  if (entry->is_text || strcmp(entry->dialect, "builtin") != 0 ||
      reader->nesting + 2 > MLIR_MAX_NESTING)
    return (mlir_location){0};
  mlir_location *location = NEW(scratch(), mlir_location);
  cursor in = enter_entry(reader, entry, "a location");
  *location = decode_location(reader, &in);
  leave_entry(reader, entry);
  entry->location = location;
  return *location;
}
