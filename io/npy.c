/* numpy's format: a magic string, a version, a Python dictionary, and the elements. */
#include "hlo/stored_array.h"
#include "io/array_files.h"

#include <inttypes.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, VERSION_END = MAGIC_SIZE + 2, DATA_ALIGNMENT = 64 };

/* The last two are how numpy saves those types of ml_dtypes. Its other types are all "V1". */
static const struct {
  const char *code;
  hlo_type type;
} type_codes[] = {{"b1", HLO_PRED}, {"i1", HLO_S8},    {"i2", HLO_S16},  {"i4", HLO_S32},
                  {"i8", HLO_S64},  {"u1", HLO_U8},    {"u2", HLO_U16},  {"u4", HLO_U32},
                  {"u8", HLO_U64},  {"f2", HLO_F16},   {"f4", HLO_F32},  {"f8", HLO_F64},
                  {"c8", HLO_C64},  {"c16", HLO_C128}, {"V2", HLO_BF16}, {"f1", HLO_F8E5M2}};

bool looks_like_npy(byte_string source) {
  return source.size >= MAGIC_SIZE && memcmp(source.at, magic, MAGIC_SIZE) == 0;
}

typedef struct npy_description {
  hlo_shape shape;
  bool is_big_endian, is_fortran, is_untyped;
} npy_description;

static _Noreturn void fail_header(void) { fail(HLO_INVALID, "the npy header is malformed"); }

static bool take(const char **rest, const char *token) {
  *rest += strspn(*rest, " \t\r\n");
  if (strncmp(*rest, token, strlen(token)) != 0) return false;
  *rest += strlen(token);
  return true;
}

static const char *take_string(const char **rest) {
  if (!take(rest, "'") && !take(rest, "\"")) fail_header();
  const char *start = *rest, *end = strchr(start, start[-1]);
  if (!end) fail_header();
  *rest = end + 1;
  return arena_string(scratch(), start, (size_t)(end - start));
}

static void read_type(const char **rest, npy_description *description) {
  if (take(rest, "["))
    fail(HLO_UNSUPPORTED, "structured arrays are not supported; save each field as its own array");
  const char *written = take_string(rest), *code = written + strspn(written, "<>|=");
  description->is_big_endian = *written == '>';
  description->is_untyped = strcmp(code, "V1") == 0;
  description->shape.type = description->is_untyped ? HLO_U8 : HLO_NO_TYPE;
  for (size_t i = 0; i < COUNT_OF(type_codes); i++)
    if (strcmp(code, type_codes[i].code) == 0) description->shape.type = type_codes[i].type;
  if (*code == 'O')
    fail(HLO_UNSUPPORTED, "the array holds pickled Python objects; save arrays of numbers, for "
                          "instance with np.savez(path, *jax.tree.leaves(tree))");
  if (!description->shape.type)
    fail(HLO_UNSUPPORTED, "numpy's dtype '%.32s' is not an HLO element type", written);
}

static void read_dimensions(const char **rest, hlo_shape *shape) {
  if (!take(rest, "(")) fail_header();
  shape->rank = 0;
  while (!take(rest, ")")) {
    size_t digits = strspn(*rest, "0123456789");
    if (digits == 0 || digits > 18) fail_header();
    int64_t size = 0;
    while (digits--) size = size * 10 + (*(*rest)++ - '0');
    shape_append(shape, size, false);
    take(rest, "L"); /* Python 2's long. */
    take(rest, ",");
  }
}

static npy_description read_header(const char *rest) {
  npy_description description = {0};
  bool has_shape = false;
  if (!take(&rest, "{")) fail_header();
  while (!take(&rest, "}")) {
    const char *key = take_string(&rest);
    if (!take(&rest, ":")) fail_header();
    if (strcmp(key, "descr") == 0) {
      read_type(&rest, &description);
    } else if (strcmp(key, "shape") == 0) {
      read_dimensions(&rest, &description.shape);
      has_shape = true;
    } else if (strcmp(key, "fortran_order") == 0) {
      description.is_fortran = take(&rest, "True");
      if (!description.is_fortran && !take(&rest, "False")) fail_header();
    } else {
      fail_header();
    }
    take(&rest, ",");
  }
  if (!has_shape || !description.shape.type) fail_header();
  shape_check(&description.shape);
  return description;
}

static hlo_literal *swap_bytes(const hlo_shape *shape, const char *data) {
  hlo_literal *swapped = literal_new(shape);
  size_t last = type_size(type_real_of(shape->type)) - 1;
  for (size_t i = 0, size = shape_byte_size(shape); i < size; i++)
    ((char *)swapped->data)[i] = data[i ^ last];
  return swapped;
}

named_array npy_read(const hlo_literal *contents) {
  byte_string source = file_bytes(contents);
  if (!looks_like_npy(source) || source.size < VERSION_END + 4) fail_header();
  int version = (uint8_t)source.at[MAGIC_SIZE];
  if (version < 1 || version > 3) fail(HLO_UNSUPPORTED, "npy version %d is not known", version);
  size_t header_start = VERSION_END + (version == 1 ? 2 : 4);
  size_t header_size = little_endian_load(source.at + VERSION_END, header_start - VERSION_END);
  if (header_size > source.size - header_start) fail(HLO_INVALID, "the npy header is cut short");

  npy_description description =
      read_header(arena_string(scratch(), source.at + header_start, header_size));
  const hlo_shape *shape = &description.shape;
  const char *data = source.at + header_start + header_size;
  size_t size = source.size - header_start - header_size;
  if (size != shape_byte_size(shape))
    fail(HLO_INVALID, "%s takes %zu bytes, but %zu follow the npy header", shape_string(shape),
         shape_byte_size(shape), size);

  int64_t fortran_order[MAX_RANK];
  for (int d = 0; d < shape->rank; d++) fortran_order[d] = d;
  int_list order = {fortran_order, description.is_fortran ? (size_t)shape->rank : 0};
  hlo_literal *stored =
      description.is_big_endian ? swap_bytes(shape, data) : array_in_file(contents, shape, data);
  return (named_array){NULL, array_from_stored(stored, order), description.is_untyped, NULL};
}

byte_string npy_header(const hlo_literal *array) {
  const hlo_shape *shape = &array->shape;
  const char *code = "V1";
  /* numpy writes "f1", but cannot load it. */
  for (size_t i = 0; i < COUNT_OF(type_codes) && shape->type != HLO_F8E5M2; i++)
    if (type_codes[i].type == shape->type) code = type_codes[i].code;

  text out = {.memory = scratch()};
  text_add(&out, magic);
  text_append(&out, (char[]){1, 0, 0, 0}, 4);
  text_printf(&out, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
              type_size(shape->type) == 1 || *code == 'V' ? '|' : '<', code);
  for (int d = 0; d < shape->rank; d++)
    text_printf(&out, "%s%" PRId64, d ? ", " : "", shape->dims[d]);
  text_add(&out, shape->rank == 1 ? ",), }" : "), }");
  while ((out.size + 1) % DATA_ALIGNMENT) text_add_char(&out, ' ');
  text_add_char(&out, '\n');
  little_endian_store(out.at + VERSION_END, 2, out.size - VERSION_END - 2);
  return (byte_string){out.at, out.size};
}
