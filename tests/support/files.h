/* For tests of files and of the readers of bytes. */
#ifndef TESTS_SUPPORT_FILES_H
#define TESTS_SUPPORT_FILES_H

#include "hlo/base/text.h"
#include "tests/support/support.h"

/* A string literal that may hold NULs. */
#define BYTES(literal) ((byte_string){literal, sizeof(literal) - 1})

/* A suite's .init and .fini: each test runs in an empty folder of its own. */
void enter_test_folder(void);
void leave_test_folder(void);

/* Memory that lasts until leave_test_folder. */
arena *test_memory(void);

void put_file(const char *path, byte_string contents);
void put_text(const char *path, const char *contents);

/* In test_memory, followed by a NUL. */
byte_string get_file(const char *path);

size_t files_in_folder(void);

/* Expects the very shape and bits of the literal `want`, given in HLO syntax. */
void expect_literal(const hlo_literal *got, const char *want);

/* Fails each allocation of `work` in turn. Each time it must report that, and leak nothing. */
void fail_each_allocation(hlo_error *(*work)(void *context), void *context);

/* Calls `read` on seeded corruptions of `original`. It may refuse them, but must leak nothing. */
void read_corruptions(byte_string original, int count, hlo_error *(*read)(byte_string source));

#endif
