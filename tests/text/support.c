#include "tests/text/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 1 << 16 };

const char *const sample_names[SAMPLE_COUNT] = {"annotations", "arrays",  "collectives",
                                                "constants",   "control", "other_releases"};

const char *sample_text(const char *name) {
  static char buffer[BUFFER_SIZE];
  snprintf(buffer, sizeof buffer, "%s/%s.hlo", TEST_DATA, name);
  FILE *file = fopen(buffer, "rb");
  cr_assert(file, "cannot open %s", buffer);
  buffer[fread(buffer, 1, sizeof buffer - 1, file)] = 0;
  fclose(file);
  return buffer;
}

hlo_error *read_text(const char *source, size_t size, hlo_module **module) {
  char *copy = memcpy(malloc(size + !size), source, size);
  *module = NULL;
  trap attempt;
  TRY (attempt)
    *module = hlo_module_retain(
        parse_module((byte_string){copy, size}, &(hlo_read_options){.name = "m.hlo"}));
  free(copy);
  return trap_end(&attempt);
}

hlo_error *check_text(const char *source) {
  hlo_module *module;
  hlo_error *error = read_text(source, strlen(source), &module);
  hlo_module_release(module);
  return error;
}

const char *printed(const hlo_module *module) {
  static char buffer[BUFFER_SIZE];
  char *bytes;
  OK(hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL));
  snprintf(buffer, sizeof buffer, "%s", bytes);
  hlo_free(bytes);
  return buffer;
}

const char *reprinted(const char *source) {
  hlo_module *module;
  OK(read_text(source, strlen(source), &module));
  const char *result = printed(module);
  hlo_module_release(module);
  return result;
}

const char *entry_with(const char *lines) {
  static char buffer[BUFFER_SIZE];
  snprintf(buffer, sizeof buffer, "ENTRY main {\n  x = f32[4] parameter(0)\n%s\n}\n", lines);
  return buffer;
}

const hlo_op *op_called(const hlo_module *module, const char *name) {
  for (size_t i = 0; i < module->entry->op_count; i++)
    if (!strcmp(module->entry->ops[i]->name, name)) return module->entry->ops[i];
  cr_assert_fail("no op is called %s", name);
  return NULL;
}
