/* Zip archives, as far as npz needs them: entries that are stored or deflated, and zip64. zlib does
 * the inflating. Its minizip is not used for the records, since the version that Debian ships
 * misreads every zip64 size and offset. What is returned is held by scratch(). */
#ifndef IO_ZIP_H
#define IO_ZIP_H

#include "hlo/base/trap.h"
#include "hlo/literal.h"

typedef struct zip_entry {
  char *name;
  uint64_t size; /* What it claims to expand to. */
  byte_string packed;
  uint32_t checksum;
  uint16_t flags, method;
} zip_entry;

typedef VECTOR(zip_entry) zip_directory;

bool looks_like_zip(byte_string source);

/* The entries point into `archive`. */
zip_directory zip_list(byte_string archive);

/* As a u8 vector. The caller has judged the entry's size. */
hlo_literal *zip_extract(const zip_entry *entry);

/* What an entry is to hold, in two pieces. */
typedef struct zip_member {
  const char *name;
  byte_string head, body;
} zip_member;

/* Uncompressed, and with a fixed date, so that equal members give equal files. */
void zip_write(const char *path, const zip_member *members, size_t count);

#endif
