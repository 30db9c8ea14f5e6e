/* A zip archive of npy files. minizip works on memory here, through callbacks that never raise. */
#include "io/array_files.h"

#include <inttypes.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <string.h>

/* Real weights barely compress, and even sparse data seldom does a hundredfold. */
enum { FREE_EXPANSION = 256 << 20, MAX_EXPANSION_RATIO = 100 };
enum { CHUNK_BYTES = 1 << 30, MAX_NAME_BYTES = 0xffff, UTF8_NAMES_FLAG = 1 << 11 };

bool looks_like_npz(byte_string source) {
  return source.size >= 4 &&
         (memcmp(source.at, "PK\3\4", 4) == 0 || memcmp(source.at, "PK\5\6", 4) == 0);
}

typedef struct memory_file {
  char *bytes;
  size_t size, capacity, position;
} memory_file;

static void *open_memory(void *file, const void *name, int mode) {
  (void)name, (void)mode;
  return file;
}

static uLong read_memory(void *context, void *stream, void *bytes, uLong size) {
  (void)context;
  memory_file *file = stream;
  if (size > file->size - file->position) size = file->size - file->position;
  memcpy(bytes, file->bytes + file->position, size);
  file->position += size;
  return size;
}

static uLong write_memory(void *context, void *stream, const void *bytes, uLong size) {
  (void)context;
  memory_file *file = stream;
  if (size == 0 || size > file->capacity - file->position) return 0;
  memcpy(file->bytes + file->position, bytes, size);
  file->position += size;
  if (file->position > file->size) file->size = file->position;
  return size;
}

static ZPOS64_T tell_memory(void *context, void *stream) {
  (void)context;
  return ((memory_file *)stream)->position;
}

static long seek_memory(void *context, void *stream, ZPOS64_T offset, int origin) {
  (void)context;
  memory_file *file = stream;
  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += file->position;
  if (origin == ZLIB_FILEFUNC_SEEK_END) offset += file->size;
  if (offset > file->size) return -1;
  file->position = offset;
  return 0;
}

static int no_failure(void *context, void *stream) {
  (void)context, (void)stream;
  return 0;
}

static zlib_filefunc64_def callbacks_for(memory_file *file) {
  return (zlib_filefunc64_def){open_memory, read_memory, write_memory, tell_memory,
                               seek_memory, no_failure,  no_failure,   file};
}

static unsigned chunk_of(size_t size) { return size < CHUNK_BYTES ? (unsigned)size : CHUNK_BYTES; }

static void check_read(bool is_good) {
  if (!is_good) fail(HLO_INVALID, "the zip archive is cut short or damaged");
}

static void close_reader(void *archive) { unzClose(archive); }
static void release_array(void *array) { hlo_literal_release(array); }

static hlo_literal *extract(unzFile archive, const unz_file_info64 *info) {
  if (info->flag & 1) fail(HLO_UNSUPPORTED, "it is encrypted");
  if (info->compression_method != 0 && info->compression_method != Z_DEFLATED)
    fail(HLO_UNSUPPORTED, "its compression is not one that numpy uses");
  int64_t size = (int64_t)info->uncompressed_size;
  hlo_shape shape = shape_array(HLO_U8, &size, 1);
  hlo_literal *contents = literal_new(&shape);
  check_read(unzOpenCurrentFile(archive) == UNZ_OK);
  for (int64_t done = 0; done < size;) {
    int got =
        unzReadCurrentFile(archive, (char *)contents->data + done, chunk_of((size_t)(size - done)));
    check_read(got > 0);
    done += got;
  }
  check_read(unzCloseCurrentFile(archive) == UNZ_OK);
  if (!looks_like_npy(file_bytes(contents)))
    fail(HLO_INVALID, "it is not an npy file, so the archive is not an npz file");
  return contents;
}

static void read_entry(unzFile archive, const unz_file_info64 *info, named_array *entry) {
  *entry = npy_read(extract(archive, info));
  hlo_literal_retain(entry->value);
}

static named_array read_named_entry(unzFile archive, const unz_file_info64 *info, char *name) {
  named_array *entry = NEW(scratch(), named_array);
  trap attempt;
  TRY (attempt) read_entry(archive, info, entry);
  raise_if(error_about(name, trap_end(&attempt)));
  arena_defer(scratch(), release_array, entry->value);
  if (has_extension(name, ".npy")) name[strlen(name) - 4] = 0;
  entry->name = name;
  return *entry;
}

array_list npz_read(const hlo_literal *contents) {
  byte_string source = file_bytes(contents);
  array_list arrays = {0};
  if (source.at[2] == 5) return arrays; /* minizip refuses an archive with no entries. */
  memory_file *file = NEW(scratch(), memory_file);
  *file = (memory_file){.bytes = (char *)source.at, .size = source.size};
  zlib_filefunc64_def callbacks = callbacks_for(file);
  unzFile archive = unzOpen2_64("", &callbacks);
  check_read(archive);
  arena_defer(scratch(), close_reader, archive);

  uint64_t limit = FREE_EXPANSION + (uint64_t)source.size * MAX_EXPANSION_RATIO, allowance = limit;
  int status = unzGoToFirstFile(archive);
  for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
    unz_file_info64 info;
    check_read(unzGetCurrentFileInfo64(archive, &info, NULL, 0, NULL, 0, NULL, 0) == UNZ_OK);
    char *name = NEW_ARRAY(scratch(), char, info.size_filename + 1);
    check_read(unzGetCurrentFileInfo64(archive, NULL, name, info.size_filename + 1, NULL, 0, NULL,
                                       0) == UNZ_OK);
    if (info.uncompressed_size > allowance)
      fail(HLO_LIMIT,
           "the archive expands past the limit of %" PRIu64 " bytes for one of its size; if it is "
           "genuine, save it uncompressed with np.savez",
           limit);
    allowance -= info.uncompressed_size;
    if (*name && name[strlen(name) - 1] == '/') continue;
    PUSH(scratch(), arrays, read_named_entry(archive, &info, name));
  }
  check_read(status == UNZ_END_OF_LIST_OF_FILE);
  return arrays;
}

static bool add_bytes(zipFile archive, byte_string bytes) {
  for (size_t done = 0; done < bytes.size; done += chunk_of(bytes.size - done))
    if (zipWriteInFileInZip(archive, bytes.at + done, chunk_of(bytes.size - done)) != ZIP_OK)
      return false;
  return true;
}

/* A fixed date makes equal arrays give equal files. */
static bool add_entry(zipFile archive, const char *name, byte_string header, byte_string data) {
  zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  int is_large = header.size + data.size >= UINT32_MAX;
  return zipOpenNewFileInZip4_64(archive, name, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0,
                                 NULL, 0, 0, UTF8_NAMES_FLAG, is_large) == ZIP_OK &&
         add_bytes(archive, header) && add_bytes(archive, data) &&
         zipCloseFileInZip(archive) == ZIP_OK;
}

void npz_write(const char *path, array_list arrays) {
  enum { RECORD_BYTES = 256 }; /* More than the zip records of one entry, or those at the end. */
  const char **names = NEW_ARRAY(scratch(), const char *, arrays.count);
  byte_string *headers = NEW_ARRAY(scratch(), byte_string, arrays.count);
  memory_file file = {.capacity = RECORD_BYTES};
  for (size_t i = 0; i < arrays.count; i++) {
    names[i] = arena_printf(scratch(), "%s.npy", arrays.at[i].name);
    if (strlen(names[i]) > MAX_NAME_BYTES) fail(HLO_LIMIT, "a name is too long for an npz file");
    headers[i] = npy_header(arrays.at[i].value);
    file.capacity += RECORD_BYTES + 2 * strlen(names[i]) + headers[i].size +
                     array_bytes(arrays.at[i].value).size;
  }
  file.bytes = arena_allocate_uninitialized(scratch(), file.capacity, 1);

  zlib_filefunc64_def callbacks = callbacks_for(&file);
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &callbacks);
  bool is_good = archive;
  for (size_t i = 0; is_good && i < arrays.count; i++)
    is_good = add_entry(archive, names[i], headers[i], array_bytes(arrays.at[i].value));
  /* The buffer has room, so only minizip's own allocations can fail. */
  if (zipClose(archive, NULL) != ZIP_OK || !is_good) raise_error(error_out_of_memory());
  file_write(path, &(byte_string){file.bytes, file.size}, 1);
}
