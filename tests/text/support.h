/* Results are in static storage, and last until the next call. */
#ifndef TESTS_TEXT_SUPPORT_H
#define TESTS_TEXT_SUPPORT_H

#include "hlo/annotations.h"
#include "hlo/text/hlo_text.h"
#include "tests/support/support.h"

#include <string.h>

/* The modules in data/, which are written exactly as we print them. */
extern const char *const sample_names[];
enum { SAMPLE_COUNT = 6 };
const char *sample_text(const char *name);

/* Parses a copy that ends where the text does, so that a sanitizer sees any read past it. */
hlo_error *read_text(const char *source, size_t size, hlo_module **module);
hlo_error *check_text(const char *source);

const char *printed(const hlo_module *module);
const char *reprinted(const char *source);

/* A module whose entry has `x = f32[4] parameter(0)` on line 2, and then these lines. */
const char *entry_with(const char *lines);

const hlo_op *op_called(const hlo_module *module, const char *name);

#define EXPECT_HOLDS(whole, part)                                                                  \
  do {                                                                                             \
    const char *text_ = (whole);                                                                   \
    cr_expect(strstr(text_, part), "no `%s` in:\n%s", part, text_);                                \
  } while (0)

#endif
