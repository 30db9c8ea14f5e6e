/* numpy's format: a magic string, a version, a Python dictionary, and the elements. */
#include "hlo/stored_array.h"
#include "io/array_files.h"

#include <inttypes.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, VERSION_END = MAGIC_SIZE + 2, DATA_ALIGNMENT = 64 };

/* The last two are how numpy saves those types of ml_dtypes. Its other types are all "V1". */
static const struct {
  hlo_type type;
  const char *codes[5]; /* As numpy writes it, and then as it also reads it. */
} type_codes[] = {{HLO_PRED, {"b1", "?", "bool"}},
                  {HLO_S8, {"i1", "b", "int8"}},
                  {HLO_S16, {"i2", "h", "int16"}},
                  {HLO_S32, {"i4", "i", "int32", "intc"}},
                  {HLO_S64, {"i8", "q", "int64", "l", "int"}},
                  {HLO_U8, {"u1", "B", "uint8"}},
                  {HLO_U16, {"u2", "H", "uint16"}},
                  {HLO_U32, {"u4", "I", "uint32"}},
                  {HLO_U64, {"u8", "Q", "uint64", "L", "uint"}},
                  {HLO_F16, {"f2", "e", "float16", "half"}},
                  {HLO_F32, {"f4", "f", "float32", "single"}},
                  {HLO_F64, {"f8", "d", "float64", "double", "float"}},
                  {HLO_C64, {"c8", "F", "complex64"}},
                  {HLO_C128, {"c16", "D", "complex128", "complex"}},
                  {HLO_BF16, {"V2"}},
                  {HLO_F8E5M2, {"f1"}}};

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
  const char *written = take_string(rest), *code = written + (strspn(written, "<>|=") > 0);
  description->is_big_endian = *written == '>';
  description->is_untyped = strcmp(code, "V1") == 0;
  description->shape.type = description->is_untyped ? HLO_U8 : HLO_NO_TYPE;
  for (size_t i = 0; i < COUNT_OF(type_codes); i++)
    for (size_t k = 0; k < COUNT_OF(type_codes[i].codes) && type_codes[i].codes[k]; k++)
      if (strcmp(code, type_codes[i].codes[k]) == 0) description->shape.type = type_codes[i].type;
  if (*code == 'O')
    fail(HLO_UNSUPPORTED, "the array holds pickled Python objects; save arrays of numbers, for "
                          "instance with np.savez(path, *jax.tree.leaves(tree))");
  if (!description->shape.type)
    fail(HLO_UNSUPPORTED, "numpy's dtype '%.32s' is not an HLO element type", written);
}

/* After an item comes a comma, or the end of the list, which this leaves. */
static void take_separator(const char **rest, char end) {
  if (!take(rest, ",") && **rest != end) fail_header();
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
    take(rest, "L");                                   /* Python 2's long. */
    take_separator(rest, shape->rank > 1 ? ')' : ','); /* `(2)` is no tuple. */
  }
}

static npy_description read_header(const char *rest) {
  npy_description description = {0};
  bool has_shape = false, has_order = false;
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
      has_order = true;
      description.is_fortran = take(&rest, "True");
      if (!description.is_fortran && !take(&rest, "False")) fail_header();
    } else {
      fail_header();
    }
    take_separator(&rest, '}');
  }
  if (rest[strspn(rest, " \t\r\n")] || !has_order || !has_shape || !description.shape.type)
    fail_header();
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
  int minor = (uint8_t)source.at[MAGIC_SIZE + 1];
  if (version < 1 || version > 3 || minor)
    fail(HLO_UNSUPPORTED, "npy version %d.%d is not known", version, minor);
  size_t header_start = VERSION_END + (version == 1 ? 2 : 4);
  size_t header_size = little_endian_load(source.at + VERSION_END, header_start - VERSION_END);
  if (header_size > source.size - header_start) fail(HLO_INVALID, "the npy header is cut short");

  npy_description description =
      read_header(arena_string(scratch(), source.at + header_start, header_size));
  const hlo_shape *shape = &description.shape;
  const char *data = source.at + header_start + header_size;
  size_t size = source.size - header_start - header_size;
  if (size < shape_byte_size(shape)) /* More arrays may follow, which np.load leaves too. */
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
    if (type_codes[i].type == shape->type) code = type_codes[i].codes[0];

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
