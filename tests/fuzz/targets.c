#include "tests/fuzz/targets.h"

#include "hlo/base/map.h"
#include "hlo/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void forbid(hlo_error *error, const char *doing) {
  hlo_code code = hlo_error_code(error);
  if (code != HLO_OK && code != HLO_LIMIT && code != HLO_OUT_OF_MEMORY) {
    fprintf(stderr, "finding: %s: %s\n", doing, hlo_error_message(error));
    abort();
  }
  hlo_error_free(error);
}

static hlo_error *try_read(const void *bytes, size_t size, hlo_format format, hlo_module **module) {
  hlo_read_options options = {.struct_size = sizeof options, .format = format, .bound = 6};
  return hlo_module_read(bytes, size, &options, module);
}

static hlo_module *read_or_null(const void *bytes, size_t size, hlo_format format) {
  hlo_module *module;
  hlo_error_free(try_read(bytes, size, format, &module));
  return module;
}

/* Whatever was read can be written, and what we write we can read. Takes over the module. */
static void write_and_read_back(hlo_module *module, bool is_from_stablehlo) {
  for (hlo_format format = HLO_FORMAT_TEXT; module && format <= HLO_FORMAT_STABLEHLO; format++) {
    char *bytes;
    size_t size;
    hlo_module *again = NULL;
    hlo_error_free(hlo_module_write(module, format, &bytes, &size));
    hlo_error *error = bytes ? try_read(bytes, size, format, &again) : NULL;
    if (format == HLO_FORMAT_STABLEHLO && !is_from_stablehlo)
      hlo_error_free(error); /* That reader gives meaning to targets which others take on trust. */
    else
      forbid(error, "reading what was written");
    hlo_module_release(again);
    hlo_free(bytes);
  }
  hlo_module_release(module);
}

static void fuzz_text(const uint8_t *bytes, size_t size) {
  write_and_read_back(read_or_null(bytes, size, HLO_FORMAT_TEXT), false);
}

/* The other readers can make modules that text cannot, so theirs are run as well. */
static void read_run_and_write(const uint8_t *bytes, size_t size, hlo_format format) {
  hlo_module *module = read_or_null(bytes, size, format);
  if (module) run_and_compare(module, hash_bytes(0, bytes, size));
  write_and_read_back(module, format == HLO_FORMAT_STABLEHLO);
}

static void fuzz_proto(const uint8_t *bytes, size_t size) {
  read_run_and_write(bytes, size, HLO_FORMAT_PROTO);
}

static void fuzz_stablehlo(const uint8_t *bytes, size_t size) {
  read_run_and_write(bytes, size, HLO_FORMAT_STABLEHLO);
}

/* Bytecode and exports. They make the same tree as text does, so the time goes to reading alone. */
static void fuzz_bytecode(const uint8_t *bytes, size_t size) {
  for (int64_t order = 0; order < 2; order++) {
    hlo_read_options options = {.struct_size = sizeof options,
                                .format = HLO_FORMAT_STABLEHLO,
                                .bound = 6,
                                .vjp_order = order};
    hlo_module *module;
    hlo_error_free(hlo_module_read(bytes, size, &options, &module));
    write_and_read_back(module, true);
  }
}

static void fuzz_arrays(const uint8_t *bytes, size_t size) {
  int file = memfd_create("arrays", 0);
  if (file < 0 || write(file, bytes, size) != (ssize_t)size) abort();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  hlo_arrays *arrays;
  hlo_error_free(hlo_arrays_load(path, NULL, &arrays));
  for (size_t i = 0; i < hlo_arrays_count(arrays); i++) {
    char *written;
    forbid(hlo_literal_write(hlo_arrays_value(arrays, i), HLO_FORMAT_PROTO, &written, NULL),
           "writing an array");
    hlo_free(written);
  }
  hlo_arrays_free(arrays);
  close(file);
}

static void fuzz_run(const uint8_t *bytes, size_t size) {
  hlo_module *module = read_or_null(bytes, size, HLO_FORMAT_TEXT);
  if (module) run_and_compare(module, hash_bytes(0, bytes, size));
  hlo_module_release(module);
}

/* A transform may refuse a module, but what it makes must pass the verifier, and is run. */
static void fuzz_transforms(const uint8_t *bytes, size_t size) {
  hlo_module *module = read_or_null(bytes, size, HLO_FORMAT_TEXT), *transformed;
  if (!module) return;
  pad_and_compare(module, hash_bytes(0, bytes, size));
  hlo_derivative_options loops = {.struct_size = sizeof loops, .trip_bound = 4};
  hlo_vmap_options axis = {.struct_size = sizeof axis, .is_dynamic = (int32_t)(size % 2)};
  hlo_builder *b = hlo_builder_new("fuzz", NULL);
  const hlo_computation *function = hlo_import(b, module);
  switch (hash_bytes(0, bytes, size) % 3) {
  case 0: function = hlo_jvp(b, function, NULL); break;
  case 1: function = hlo_vjp(b, function, &loops); break;
  default: function = hlo_vmap(b, function, 3, &axis);
  }
  hlo_error_free(hlo_build_module(b, function, &transformed));
  hlo_builder_free(b);
  hlo_module_release(module);
  if (transformed) run_and_compare(transformed, size);
  write_and_read_back(transformed, false);
}

const fuzz_target fuzz_targets[] = {{"text", fuzz_text, 1},
                                    {"proto", fuzz_proto, 0},
                                    {"stablehlo", fuzz_stablehlo, 1},
                                    {"bytecode", fuzz_bytecode, 0},
                                    {"arrays", fuzz_arrays, 0},
                                    {"run", fuzz_run, 1},
                                    {"transforms", fuzz_transforms, 1},
                                    {NULL, NULL, 0}};

void fuzz_once(const fuzz_target *target, const uint8_t *bytes, size_t size) {
  memory_budget budget = {.limit = 32 << 20}, *outer = memory_use_budget(&budget);
  target->run(bytes, size);
  memory_use_budget(outer);
}
