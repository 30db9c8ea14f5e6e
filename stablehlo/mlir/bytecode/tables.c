/* The file's header, and the tables that its ops refer to. */
#include "stablehlo/mlir/bytecode/reader.h"

#include <inttypes.h>

enum { COPIES_PER_BYTE = 4, SPARE_COPIES = 1 << 20, MAX_PRODUCER_BYTES = 200 };

typedef VECTOR(const char *) dialect_list;

static const char magic[] = {'M', 'L', '\xef', 'R'};

bool mlir_is_bytecode(byte_string source) {
  return source.size >= sizeof magic && !memcmp(source.at, magic, sizeof magic);
}

byte_string take_string(const bytecode_reader *reader, cursor *in) {
  return reader->strings.at[take_index(in, reader->strings.count, "string")];
}

void bytecode_nest(bytecode_reader *reader, size_t at) {
  if (++reader->nesting > MLIR_MAX_NESTING)
    mlir_fail(reader->module, at, HLO_LIMIT, "nested more than %d levels deep", MLIR_MAX_NESTING);
}

cursor enter_entry(bytecode_reader *reader, bytecode_entry *entry, const char *what) {
  if (entry->is_open) BAD_BYTECODE(reader, entry->at, "%s holds itself", what);
  entry->is_open = true;
  bytecode_nest(reader, entry->at);
  reader->module->place = entry->at;
  return (cursor){reader->module, what, entry->at, entry->end};
}

void leave_entry(bytecode_reader *reader, bytecode_entry *entry) {
  entry->is_open = false;
  reader->nesting--;
}

void spend_copies(bytecode_reader *reader, size_t at, size_t count) {
  if (count > reader->copies_left)
    mlir_fail(reader->module, at, HLO_LIMIT,
              "the ops are too large, once what they share is written out");
  reader->copies_left -= count;
}

void fail_as_unknown(const bytecode_reader *reader, size_t at, const char *thing) {
  mlir_fail(reader->module, at, HLO_UNSUPPORTED,
            "%s is not in StableHLO %s, the newest that dynhlo reads, and the bytecode is from "
            "`%s`; serialize it for an older version",
            thing, newest_vhlo_version, reader->producer);
}

/* The sizes come first, and in reverse: each string ends where the one after it starts. */
static void read_strings(bytecode_reader *reader, cursor in) {
  size_t count = reader->strings.count = take_count(&in);
  reader->strings.at = NEW_ARRAY(scratch(), byte_string, count);
  while (count--) {
    size_t start = in.at, size = take_count(&in);
    in.end -= size;
    const char *string = in.module->source.at + in.end;
    if (!size || string[size - 1]) BAD_BYTECODE(&in, start, "string %zu has no end", count);
    reader->strings.at[count] = (byte_string){string, size - 1};
  }
  require_end(&in);
}

/* From `version` on, a name comes with a flag. */
static const char *take_name(bytecode_reader *reader, cursor *in, uint64_t version, bool *flag) {
  *flag = false;
  uint64_t index = reader->version < version ? take_varint(in) : take_flagged(in, flag);
  return reader->strings.at[checked_index(in, index, reader->strings.count, "string")].at;
}

static const char *take_dialect(dialect_list dialects, cursor *in) {
  return dialects.at[take_index(in, dialects.count, "dialect")];
}

static dialect_list read_dialects(bytecode_reader *reader, cursor in) {
  dialect_list dialects = {0};
  for (size_t left = take_count(&in); left; left--) {
    bool has_version;
    PUSH(scratch(), dialects, take_name(reader, &in, BYTECODE_DIALECT_VERSIONS, &has_version));
    if (has_version) take_section_of(&in, SECTION_DIALECT_VERSION);
  }
  if (reader->version >= BYTECODE_OPTIONAL_LOCATIONS) take_varint(&in); /* The names in all. */
  while (in.at < in.end) {
    bytecode_op_name op = {.dialect = take_dialect(dialects, &in)};
    for (size_t left = take_count(&in); left; left--) {
      op.name = take_name(reader, &in, BYTECODE_PROPERTIES, &op.is_registered);
      PUSH(scratch(), reader->op_names, op);
    }
  }
  return dialects;
}

static void read_entries(bytecode_reader *reader, dialect_list dialects, cursor sizes,
                         cursor contents) {
  size_t attribute_count = take_count(&sizes), count = attribute_count + take_count(&sizes);
  bytecode_entry *entries = NEW_ARRAY(scratch(), bytecode_entry, count);
  for (size_t next = 0; next < count;) {
    const char *dialect = take_dialect(dialects, &sizes);
    size_t group = take_count(&sizes);
    if (group > count - next)
      BAD_BYTECODE(&sizes, sizes.at, "%s has more than its %zu entries", sizes.what, count);
    while (group--) {
      bool is_encoded;
      cursor part = take_part(&contents, take_flagged(&sizes, &is_encoded), "an entry");
      entries[next++] = (bytecode_entry){
          .dialect = dialect, .at = part.at, .end = part.end, .is_text = !is_encoded};
    }
  }
  require_end(&sizes);
  reader->attributes.at = entries;
  reader->attributes.count = attribute_count;
  reader->types.at = entries + attribute_count;
  reader->types.count = count - attribute_count;
}

static void read_properties(bytecode_reader *reader, cursor in) {
  if (in.at == in.end) return;
  for (size_t left = take_count(&in); left; left--)
    PUSH(scratch(), reader->properties,
         take_part(&in, take_varint(&in), "the list of an op's properties"));
  require_end(&in);
}

static void read_header(bytecode_reader *reader, cursor *in) {
  size_t start = take_bytes(in, sizeof magic).size;
  reader->version = take_varint(in);
  text producer = {.memory = scratch()};
  for (uint8_t next; (next = take_byte(in));)
    if (producer.size < MAX_PRODUCER_BYTES)
      text_add_char(&producer, next >= ' ' && next <= '~' ? (char)next : '?');
  reader->producer = text_string(&producer);
  if (reader->version > BYTECODE_NEWEST)
    fail_as_unknown(
        reader, start,
        arena_printf(scratch(), "version %" PRIu64 " of MLIR's bytecode", reader->version));
}

cursor bytecode_open(bytecode_reader *reader, mlir_module *module) {
  size_t size = module->source.size;
  *reader =
      (bytecode_reader){.module = module, .copies_left = COPIES_PER_BYTE * size + SPARE_COPIES};
  cursor file = {module, "the bytecode", 0, size}, sections[SECTION_COUNT] = {0};
  read_header(reader, &file);
  while (file.at < file.end) {
    size_t start = file.at;
    bytecode_section id;
    cursor section = take_section(&file, &id);
    if (sections[id].what) BAD_BYTECODE(&file, start, "%s comes twice", section.what);
    sections[id] = section;
  }
  for (int id = 0; id < SECTION_COUNT; id++) {
    bool is_needed =
        id <= SECTION_OPS || (id == SECTION_PROPERTIES && reader->version >= BYTECODE_PROPERTIES);
    if (is_needed && !sections[id].what)
      BAD_BYTECODE(&file, size, "the bytecode is cut short: it lacks section %d", id);
  }
  read_strings(reader, sections[SECTION_STRINGS]);
  dialect_list dialects = read_dialects(reader, sections[SECTION_DIALECTS]);
  read_entries(reader, dialects, sections[SECTION_ENTRY_SIZES], sections[SECTION_ENTRIES]);
  read_properties(reader, sections[SECTION_PROPERTIES]);
  return sections[SECTION_OPS];
}
