/* An archive is each entry's local record and bytes, then a directory with a central record for
 * each, then an end record. A number too large for its field leaves it all ones, and is given in a
 * zip64 record or extra field instead. PKWARE's APPNOTE.TXT, section 4.3, has the layouts. */
#include "io/zip.h"

#include "hlo/base/memory.h"
#include "io/array_files.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
  LOCAL_RECORD = 0x04034b50,
  CENTRAL_RECORD = 0x02014b50,
  END_RECORD = 0x06054b50,
  WIDE_END_RECORD = 0x06064b50,
  WIDE_END_LOCATOR = 0x07064b50
};
enum { END_BYTES = 22, LOCATOR_BYTES = 20, WIDE_END_BYTES = 56, WIDE_FIELD = 1 };
enum { STORED = 0, IS_ENCRYPTED = 1, HAS_UTF8_NAME = 1 << 11 };

bool looks_like_zip(byte_string source) {
  uint64_t first = source.size >= 4 ? little_endian_load(source.at, 4) : 0;
  return first == LOCAL_RECORD || first == END_RECORD;
}

static void check_intact(bool is_intact) {
  if (!is_intact) fail(HLO_INVALID, "the zip archive is cut short or damaged");
}

static byte_string take_bytes(byte_string *rest, uint64_t size) {
  check_intact(size <= rest->size);
  byte_string taken = {rest->at, size};
  *rest = (byte_string){rest->at + size, rest->size - size};
  return taken;
}

static uint64_t take_number(byte_string *rest, size_t width) {
  return little_endian_load(take_bytes(rest, width).at, width);
}

static byte_string from_offset(byte_string archive, uint64_t offset) {
  take_bytes(&archive, offset);
  return archive;
}

static bool has_record_at(byte_string archive, size_t offset, uint32_t signature) {
  return little_endian_load(archive.at + offset, 4) == signature;
}

/* Only a comment may follow it. */
static size_t find_end_record(byte_string archive) {
  for (size_t comment = 0;; comment++) {
    check_intact(comment <= UINT16_MAX && END_BYTES + comment <= archive.size);
    size_t offset = archive.size - END_BYTES - comment;
    if (has_record_at(archive, offset, END_RECORD)) return offset;
  }
}

static byte_string find_directory(byte_string archive) {
  size_t end = find_end_record(archive), width = 4;
  byte_string record = from_offset(archive, end + 12); /* Past the disks and the counts. */
  if (end >= LOCATOR_BYTES && has_record_at(archive, end - LOCATOR_BYTES, WIDE_END_LOCATOR)) {
    record = from_offset(archive, little_endian_load(archive.at + end - LOCATOR_BYTES + 8, 8));
    check_intact(take_number(&record, 4) == WIDE_END_RECORD);
    take_bytes(&record, 36); /* Its size, the versions, the disks and the counts. */
    width = 8;
  }
  uint64_t size = take_number(&record, width);
  byte_string rest = from_offset(archive, take_number(&record, width));
  return take_bytes(&rest, size);
}

/* Empty if there is none. */
static byte_string find_wide_field(byte_string extras) {
  while (extras.size >= 4) {
    uint64_t kind = take_number(&extras, 2);
    byte_string field = take_bytes(&extras, take_number(&extras, 2));
    if (kind == WIDE_FIELD) return field;
  }
  return (byte_string){"", 0};
}

static uint64_t widened(uint64_t number, byte_string *wide_field) {
  return number == UINT32_MAX ? take_number(wide_field, 8) : number;
}

/* A local record's own sizes are not used: a writer that cannot seek leaves them 0. */
static byte_string bytes_after(byte_string local, uint64_t size) {
  check_intact(take_number(&local, 4) == LOCAL_RECORD);
  take_bytes(&local, 22);
  uint64_t name_size = take_number(&local, 2), extras_size = take_number(&local, 2);
  take_bytes(&local, name_size + extras_size);
  return take_bytes(&local, size);
}

static zip_entry take_entry(byte_string *rest, byte_string archive) {
  zip_entry entry;
  check_intact(take_number(rest, 4) == CENTRAL_RECORD);
  take_bytes(rest, 4); /* The versions. */
  entry.flags = (uint16_t)take_number(rest, 2);
  entry.method = (uint16_t)take_number(rest, 2);
  take_bytes(rest, 4); /* The time. */
  entry.checksum = (uint32_t)take_number(rest, 4);
  uint64_t packed_size = take_number(rest, 4), size = take_number(rest, 4);
  uint64_t name_size = take_number(rest, 2), extras_size = take_number(rest, 2);
  uint64_t comment_size = take_number(rest, 2);
  take_bytes(rest, 8); /* The disk and the attributes. */
  uint64_t offset = take_number(rest, 4);
  entry.name = arena_string(scratch(), take_bytes(rest, name_size).at, name_size);
  byte_string wide_field = find_wide_field(take_bytes(rest, extras_size));
  take_bytes(rest, comment_size);

  entry.size = widened(size, &wide_field);
  packed_size = widened(packed_size, &wide_field);
  entry.packed = bytes_after(from_offset(archive, widened(offset, &wide_field)), packed_size);
  return entry;
}

zip_directory zip_list(byte_string archive) {
  zip_directory entries = {0};
  for (byte_string rest = find_directory(archive); rest.size;)
    PUSH(scratch(), entries, take_entry(&rest, archive));
  return entries;
}

static void *allocate_for_zlib(void *context, uInt count, uInt size) {
  (void)context;
  return memory_try_allocate((size_t)count * size);
}

static void free_for_zlib(void *context, void *block) {
  (void)context;
  memory_free(block);
}

static uInt chunk_of(size_t size) { return size < UINT32_MAX ? (uInt)size : UINT32_MAX; }

static void inflate_into(void *bytes, size_t size, byte_string packed) {
  z_stream stream = {.next_in = (const Bytef *)packed.at,
                     .next_out = bytes,
                     .zalloc = allocate_for_zlib,
                     .zfree = free_for_zlib};
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = chunk_of(packed.size - stream.total_in);
    stream.avail_out = chunk_of(size - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status == Z_MEM_ERROR) memory_raise_refusal();
  check_intact(status == Z_STREAM_END && stream.total_out == size);
}

static uint32_t add_to_checksum(uint32_t checksum, byte_string bytes) {
  return bytes.size ? (uint32_t)crc32_z(checksum, (const Bytef *)bytes.at, bytes.size) : checksum;
}

hlo_literal *zip_extract(const zip_entry *entry) {
  if (entry->flags & IS_ENCRYPTED) fail(HLO_UNSUPPORTED, "it is encrypted");
  if (entry->method != STORED && entry->method != Z_DEFLATED)
    fail(HLO_UNSUPPORTED, "its compression is not one that numpy uses");
  check_intact(entry->method != STORED || entry->packed.size == entry->size);
  hlo_shape shape = shape_array(HLO_U8, &(int64_t){(int64_t)entry->size}, 1);
  hlo_literal *contents = literal_new(&shape);
  if (entry->method == STORED)
    memcpy(contents->data, entry->packed.at, entry->size);
  else
    inflate_into(contents->data, entry->size, entry->packed);
  check_intact(add_to_checksum(0, file_bytes(contents)) == entry->checksum);
  return contents;
}

typedef struct zip_writer {
  bool is_wide;    /* Every size and offset is given as zip64, which not all readers know. */
  uint64_t offset; /* Of the next local record. */
  text directory;
} zip_writer;

static void put_number(text *out, size_t width, uint64_t number) {
  char bytes[sizeof number];
  little_endian_store(bytes, width, number);
  text_append(out, bytes, width);
}

static void put_narrow(const zip_writer *writer, text *out, size_t width, uint64_t number) {
  put_number(out, width, writer->is_wide ? UINT64_MAX : number);
}

static uint64_t version_needed(const zip_writer *writer) { return writer->is_wide ? 45 : 20; }
static uint64_t size_of(const zip_member *member) { return member->head.size + member->body.size; }

/* A central record is a local one with a few more fields. */
static void put_record(const zip_writer *writer, text *out, uint32_t signature,
                       const zip_member *member, uint32_t checksum) {
  enum { START_OF_1980 = (1 << 5 | 1) << 16 };
  bool is_central = signature == CENTRAL_RECORD;
  uint64_t wide_numbers[] = {size_of(member), size_of(member), writer->offset};
  size_t wide_count = is_central ? 3 : 2;
  put_number(out, 4, signature);
  if (is_central) put_number(out, 2, version_needed(writer)); /* The version that made it. */
  put_number(out, 2, version_needed(writer));
  put_number(out, 2, HAS_UTF8_NAME);
  put_number(out, 2, STORED);
  put_number(out, 4, START_OF_1980);
  put_number(out, 4, checksum);
  put_narrow(writer, out, 4, size_of(member));
  put_narrow(writer, out, 4, size_of(member));
  put_number(out, 2, strlen(member->name));
  put_number(out, 2, writer->is_wide ? 4 + 8 * wide_count : 0);
  if (is_central) {
    text_append(out, (char[10]){0}, 10); /* No comment, disk or attributes. */
    put_narrow(writer, out, 4, writer->offset);
  }
  text_add(out, member->name);
  if (!writer->is_wide) return;
  put_number(out, 2, WIDE_FIELD);
  put_number(out, 2, 8 * wide_count);
  for (size_t i = 0; i < wide_count; i++) put_number(out, 8, wide_numbers[i]);
}

static void put_wide_end(zip_writer *writer, size_t count) {
  text *out = &writer->directory;
  size_t directory_size = out->size;
  put_number(out, 4, WIDE_END_RECORD);
  put_number(out, 8, WIDE_END_BYTES - 12); /* What follows this field. */
  put_number(out, 2, version_needed(writer));
  put_number(out, 2, version_needed(writer));
  put_number(out, 8, 0); /* All is on the first disk. */
  put_number(out, 8, count);
  put_number(out, 8, count);
  put_number(out, 8, directory_size);
  put_number(out, 8, writer->offset);

  put_number(out, 4, WIDE_END_LOCATOR);
  put_number(out, 4, 0);
  put_number(out, 8, writer->offset + directory_size);
  put_number(out, 4, 1); /* The number of disks. */
}

static void put_end(zip_writer *writer, size_t count) {
  text *out = &writer->directory;
  size_t directory_size = out->size;
  if (writer->is_wide) put_wide_end(writer, count);
  put_number(out, 4, END_RECORD);
  put_number(out, 4, 0); /* All is on the first disk. */
  put_narrow(writer, out, 2, count);
  put_narrow(writer, out, 2, count);
  put_narrow(writer, out, 4, directory_size);
  put_narrow(writer, out, 4, writer->offset);
  put_number(out, 2, 0); /* No comment. */
}

void zip_write(const char *path, const zip_member *members, size_t count) {
  enum { MOST_RECORD_BYTES = 128 }; /* Of one entry's two, without its name. */
  uint64_t most_bytes = 0;
  for (size_t i = 0; i < count; i++) {
    if (strlen(members[i].name) > UINT16_MAX) fail(HLO_LIMIT, "a name is too long for a zip file");
    most_bytes += MOST_RECORD_BYTES + 2 * strlen(members[i].name) + size_of(&members[i]);
  }
  zip_writer writer = {.is_wide = count >= UINT16_MAX || most_bytes >= UINT32_MAX,
                       .directory = {.memory = scratch()}};
  VECTOR(byte_string) pieces = {0};
  for (size_t i = 0; i < count; i++) {
    const zip_member *member = &members[i];
    uint32_t checksum = add_to_checksum(add_to_checksum(0, member->head), member->body);
    text start = {.memory = scratch()};
    put_record(&writer, &start, LOCAL_RECORD, member, checksum);
    put_record(&writer, &writer.directory, CENTRAL_RECORD, member, checksum);
    text_append(&start, member->head.at, member->head.size);
    PUSH(scratch(), pieces, (byte_string){start.at, start.size});
    PUSH(scratch(), pieces, member->body);
    writer.offset += start.size + member->body.size;
  }
  put_end(&writer, count);
  PUSH(scratch(), pieces, (byte_string){writer.directory.at, writer.directory.size});
  file_write(path, pieces.at, pieces.count);
}
