/* numpy's npz: a zip archive of npy files. */
#include "io/array_files.h"
#include "io/zip.h"

#include <inttypes.h>
#include <string.h>

/* Real weights barely compress, and even sparse data seldom does a hundredfold. */
enum { FREE_EXPANSION = 256 << 20, MAX_EXPANSION_RATIO = 100 };

bool looks_like_npz(byte_string source) { return looks_like_zip(source); }

static void check_expansion(zip_directory entries, size_t file_size) {
  uint64_t limit = FREE_EXPANSION + (uint64_t)file_size * MAX_EXPANSION_RATIO, allowance = limit;
  for (size_t i = 0; i < entries.count; allowance -= entries.at[i++].size)
    if (entries.at[i].size > allowance)
      fail(HLO_LIMIT,
           "the archive expands past the limit of %" PRIu64 " bytes for one of its size; if it is "
           "genuine, save it uncompressed with np.savez",
           limit);
}

/* The value outlives the trap that this runs in, which frees any copies made on the way. */
static void read_retained(const zip_entry *entry, named_array *array) {
  const hlo_literal *contents = zip_extract(entry);
  if (!looks_like_npy(file_bytes(contents))) fail(HLO_UNSUPPORTED, "it is not an npy file");
  *array = npy_read(contents);
  hlo_literal_retain(array->value);
}

static void free_error(void *error) { hlo_error_free(error); }

static named_array read_entry(const zip_entry *entry) {
  named_array *array = NEW(scratch(), named_array);
  trap attempt;
  TRY (attempt) read_retained(entry, array);
  hlo_error *error = error_about(entry->name, trap_end(&attempt));
  if (hlo_error_code(error) == HLO_UNSUPPORTED) {
    arena_defer(scratch(), free_error, error);
    *array = (named_array){.refusal = hlo_error_message(error)};
  } else {
    raise_if(error);
    literal_adopt(array->value);
  }
  if (has_extension(entry->name, ".npy")) entry->name[strlen(entry->name) - strlen(".npy")] = 0;
  array->name = entry->name;
  return *array;
}

static bool is_folder(const char *name) { return *name && name[strlen(name) - 1] == '/'; }

array_list npz_read(const hlo_literal *contents) {
  zip_directory entries = zip_list(file_bytes(contents));
  check_expansion(entries, file_bytes(contents).size);
  array_list arrays = {0};
  for (size_t i = 0; i < entries.count; i++)
    if (!is_folder(entries.at[i].name)) PUSH(scratch(), arrays, read_entry(&entries.at[i]));
  return arrays;
}

void npz_write(const char *path, array_list arrays) {
  zip_member *members = NEW_ARRAY(scratch(), zip_member, arrays.count);
  for (size_t i = 0; i < arrays.count; i++)
    members[i] = (zip_member){arena_printf(scratch(), "%s.npy", arrays.at[i].name),
                              npy_header(arrays.at[i].value), array_bytes(arrays.at[i].value)};
  zip_write(path, members, arrays.count);
}
