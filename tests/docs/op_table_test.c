/* docs/ops.md is generated from the op table. With UPDATE_DOCS set, this test rewrites it. */
#include "interp/fast/fast.h"
#include "io/file.h"
#include "tests/support/kernel_coverage.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static const char introduction[] =
    "# Ops\n\n"
    "Generated from the op table. Every op reads, verifies, prints and serializes.\n\n"
    "- **Types** are those of the first operand. *integers* are signed and unsigned, of 1, 2, 4, "
    "8, 16,\n"
    "  32 and 64 bits; *floats* are f64, f32, f16, bf16 and every f8, f6 and f4; *complex* is c64 "
    "and "
    "c128.\n"
    "- **Builder** is *no* for the ops that only XLA's compiler makes. [The builder](builder.md) "
    "has the\n"
    "  functions' names.\n"
    "- **Reference** runs each op on all of its types. *one device* means as a group of one.\n"
    "- **Fast** gives the types that have a kernel or need none. Other types, and forms that a "
    "kernel\n"
    "  lacks, run on the reference, inside the fast engine's plan.\n\n"
    "| Op | Types | Builder | Reference | Fast |\n|---|---|---|---|---|\n";

static const struct {
  int kinds;
  const char *name;
} families[] = {{KIND_PRED, "pred"},
                {KINDS_INTEGER, "integers"},
                {KIND_FLOAT, "floats"},
                {KIND_COMPLEX, "complex"}};

static void add_word(text *out, const char *word) {
  text_printf(out, "%s%s", out->size ? ", " : "", word);
}

static const char *accepted_types(int kinds) {
  text out = {.memory = scratch()};
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (kinds & families[i].kinds)
      add_word(&out, (kinds & families[i].kinds) == KIND_SIGNED ? "s32" : families[i].name);
  return !kinds || kinds == KINDS_ALL ? "any" : out.at;
}

static const char *fast_types(opcode code) {
  int kinds = op_table[code].kinds ? op_table[code].kinds : KINDS_ALL;
  text out = {.memory = scratch()};
  bool all = true;
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    text listed = {.memory = scratch()};
    bool whole = true, whole_bytes = families[i].kinds == KINDS_INTEGER;
    for (hlo_type type = HLO_PRED; type < TYPE_COUNT; type++) {
      if (!type_is(type, kinds & families[i].kinds)) continue;
      bool has_kernel = fast_has_kernel(code, type);
      if (has_kernel) add_word(&listed, type_name(type));
      whole &= has_kernel;
      whole_bytes &= has_kernel == (type_table[type].bits >= 8);
    }
    if (listed.size)
      add_word(&out, whole         ? families[i].name
                     : whole_bytes ? "integers of 8 bits or more"
                                   : listed.at);
    all &= whole;
  }
  return all ? "all" : out.size ? out.at : "none";
}

static void check_page(const char *path) {
  text page = {.memory = scratch()};
  text_add(&page, introduction);
  for (opcode code = 0; code < OPCODE_COUNT; code++) {
    const op_info *row = &op_table[code];
    text_printf(&page, "| `%s` | %s | %s | %s | %s |\n", row->name, accepted_types(row->kinds),
                row->flags & COMPILER_ONLY ? "no" : "yes",
                row->flags & COLLECTIVE ? "one device" : "yes", fast_types(code));
  }
  if (getenv("UPDATE_DOCS")) file_write(path, &(byte_string){page.at, page.size}, 1);
  byte_string stored = file_bytes(file_read(path, 1 << 20));
  cr_assert(stored.size == page.size && memcmp(stored.at, page.at, page.size) == 0,
            "docs/ops.md is out of date; run this test with UPDATE_DOCS=1");
}

Test(docs, the_op_table_is_current) {
  trap attempt;
  TRY (attempt) check_page(PROJECT_DIRECTORY "/docs/ops.md");
  OK(trap_end(&attempt));
}
