/* Picks the reader or writer for a format, and puts the input's name on what it raises. */
#include "dynhlo/formats.h"

#include "api/call.h"
#include "dynhlo/builder.h"
#include "hlo/base/memory.h"
#include "hlo/text/hlo_text.h"
#include "hlo/turned.h"
#include "io/file.h"
#include "proto/proto.h"
#include "stablehlo/stablehlo.h"

#include <string.h>

static bool skip_prefix(byte_string *rest, const char *prefix) {
  size_t size = strlen(prefix);
  if (rest->size < size || memcmp(rest->at, prefix, size) != 0) return false;
  *rest = (byte_string){rest->at + size, rest->size - size};
  return true;
}

static void skip_blanks_and_comments(byte_string *rest) {
  skip_prefix(rest, "\xef\xbb\xbf");
  for (;;) {
    if (skip_prefix(rest, "//"))
      while (rest->size && *rest->at != '\n') rest->at++, rest->size--;
    if (!rest->size || !memchr(" \t\r\n", *rest->at, 4)) return;
    rest->at++, rest->size--;
  }
}

static bool looks_like_mlir(byte_string source) {
  static const char *const openings[] = {
      "ML\xefR", "module ",  "module{", "module\t",    "module\n",    "module\r",
      "func.",   "builtin.", "sdy.",    "ml_program.", "util.global", "util.initializer",
      "\"",      "#",        "!"};
  skip_blanks_and_comments(&source);
  for (size_t i = 0; i < COUNT_OF(openings); i++)
    if (skip_prefix(&source, openings[i])) return true;
  return false;
}

static bool starts_as_binary(byte_string source) {
  return memchr(source.at, 0, source.size < 8 ? source.size : 8);
}

static hlo_format format_of(byte_string source) {
  if (looks_like_proto(source)) return HLO_FORMAT_PROTO;
  if (looks_like_mlir(source) || looks_like_export(source)) return HLO_FORMAT_STABLEHLO;
  if (starts_as_binary(source))
    fail(HLO_INVALID, "this is not a module, which is a proto, MLIR bytecode, a serialized export, "
                      "or HLO or StableHLO text in UTF-8");
  return HLO_FORMAT_TEXT;
}

static void check_format(hlo_format format) {
  if (format < HLO_FORMAT_AUTO || format > HLO_FORMAT_STABLEHLO)
    fail(HLO_INVALID, "%d is not a format", format);
}

static byte_string bytes_given(const void *bytes, size_t size) {
  if (size) REQUIRE_ARGUMENT(bytes);
  return (byte_string){size ? bytes : "", size};
}

static hlo_module *read_proto_module(byte_string source) {
  proto_parts parts = proto_split(source);
  if (parts.literal.at) fail(HLO_INVALID, "the proto holds a literal, not a module");
  if (!parts.module.at) fail(HLO_INVALID, "the snapshot holds no module");
  return proto_read_module(parts.module);
}

static void free_builder(void *builder) { hlo_builder_free(builder); }
static void release_module(void *module) { hlo_module_release(module); }

/* A module of the computation with this name, and of those that it calls. */
static hlo_module *with_entry(hlo_module *module, const char *name) {
  if (!name) return module;
  name += *name == '%';
  if (!strcmp(module->entry->name, name)) return module;
  for (size_t i = 0; i < module->computation_count; i++) {
    if (strcmp(module->computations[i]->name, name) != 0) continue;
    hlo_builder *builder = hlo_builder_new(name, NULL);
    arena_defer(scratch(), free_builder, builder);
    hlo_import(builder, module);
    raise_if(hlo_build_module(builder, module->computations[i], &module));
    arena_defer(scratch(), release_module, module);
    return module;
  }
  fail(HLO_INVALID, "there is no computation `%s`; the entry is `%s`", name, module->entry->name);
}

/* Text readers name the input themselves, with a line and column, so they clear `*blamed`. */
static hlo_module *read_module(const char *path, const void *bytes, size_t size,
                               const hlo_read_options *given, const char *volatile *blamed) {
  hlo_read_options options;
  options_read(&options, sizeof options, given);
  check_format(options.format);
  memory_limit_this_call(options.memory_limit);
  *blamed = options.name = options.name ? options.name : path;
  byte_string source =
      path ? file_bytes(file_read(path, MAX_MODULE_FILE_BYTES)) : bytes_given(bytes, size);
  if (!source.size) fail(HLO_INVALID, "the input is empty");
  hlo_format format = options.format ? options.format : format_of(source);
  bool is_export = format == HLO_FORMAT_STABLEHLO && looks_like_export(source);
  if (options.vjp_order < 0) fail(HLO_INVALID, "the order of a VJP is not negative");
  if (options.vjp_order && !is_export) fail(HLO_INVALID, "only a serialized export holds a VJP");
  if (format == HLO_FORMAT_PROTO) return with_entry(read_proto_module(source), options.entry);
  if (format == HLO_FORMAT_STABLEHLO) {
    hlo_module *module = stablehlo_read(source, &options, blamed);
    if (is_export) stablehlo_keep_vjp(module, source, &options);
    return module;
  }
  *blamed = NULL;
  hlo_module *module = parse_module(source, &options);
  *blamed = options.name;
  return with_entry(module, options.entry);
}

static hlo_error *read_or_load(const char *path, const void *bytes, size_t size,
                               const hlo_read_options *options, const char *volatile *blamed,
                               hlo_module **module) {
  RETURN_THROUGH(module, hlo_module_retain(read_module(path, bytes, size, options, blamed)));
}

hlo_error *hlo_module_read(const void *bytes, size_t size, const hlo_read_options *options,
                           hlo_module **module) {
  const char *volatile blamed = NULL;
  hlo_error *error = read_or_load(NULL, bytes, size, options, &blamed, module);
  return error_about(blamed, error);
}

hlo_error *hlo_module_load(const char *path, const hlo_read_options *options, hlo_module **module) {
  if (module) *module = NULL;
  if (!path) return hlo_error_new(HLO_INVALID, "the argument `path` is NULL");
  const char *volatile blamed = NULL;
  hlo_error *error = read_or_load(path, NULL, 0, options, &blamed, module);
  return error_about(blamed, error);
}

static byte_string module_bytes(const hlo_module *module, hlo_format format) {
  REQUIRE_ARGUMENT(module);
  check_format(format);
  if (format == HLO_FORMAT_PROTO) return proto_write_module(module);
  text out = {.memory = scratch()};
  (format == HLO_FORMAT_STABLEHLO ? stablehlo_write : print_module)(&out, module);
  return (byte_string){out.at, out.size};
}

static char *exported(byte_string source, size_t *size) {
  char *bytes;
  bytes_export(source, &bytes, size);
  return bytes;
}

hlo_error *hlo_module_write(const hlo_module *module, hlo_format format, char **bytes,
                            size_t *size) {
  if (size) *size = 0;
  RETURN_THROUGH(bytes, exported(module_bytes(module, format), size));
}

static void save_module(const hlo_module *module, hlo_format format, const char *path) {
  REQUIRE_ARGUMENT(path);
  if (!format && has_extension(path, ".pb")) format = HLO_FORMAT_PROTO;
  if (!format && has_extension(path, ".mlir")) format = HLO_FORMAT_STABLEHLO;
  byte_string bytes = module_bytes(module, format);
  file_write(path, &bytes, 1);
}

hlo_error *hlo_module_save(const hlo_module *module, hlo_format format, const char *path) {
  trap attempt;
  TRY (attempt) save_module(module, format, path);
  return error_about(path, trap_end(&attempt));
}

static void check_literal_format(hlo_format format) {
  check_format(format);
  if (format == HLO_FORMAT_STABLEHLO)
    fail(HLO_UNSUPPORTED, "a literal is in HLO syntax or a proto, not StableHLO");
}

static hlo_literal *read_literal(byte_string source, hlo_format format) {
  check_literal_format(format);
  if (format == HLO_FORMAT_PROTO || (!format && looks_like_proto(source)))
    return proto_read_literal(source);
  return parse_literal(source, NULL);
}

hlo_error *hlo_literal_read(const void *bytes, size_t size, hlo_format format,
                            hlo_literal **literal) {
  RETURN_THROUGH(literal, hlo_literal_retain(read_literal(bytes_given(bytes, size), format)));
}

static byte_string literal_bytes(const hlo_literal *literal, hlo_format format) {
  REQUIRE_ARGUMENT(literal);
  check_literal_format(format);
  literal = literal_in_order(literal);
  if (format == HLO_FORMAT_PROTO) return proto_write_literal(literal);
  text out = {.memory = scratch()};
  print_literal(&out, literal);
  return (byte_string){out.at, out.size};
}

hlo_error *hlo_literal_write(const hlo_literal *literal, hlo_format format, char **bytes,
                             size_t *size) {
  if (size) *size = 0;
  RETURN_THROUGH(bytes, exported(literal_bytes(literal, format), size));
}

static void load_snapshot(const char *path, hlo_module **module, hlo_literal **arguments,
                          hlo_literal **result) {
  REQUIRE_ARGUMENT(path);
  byte_string source = file_bytes(file_read(path, MAX_MODULE_FILE_BYTES));
  proto_parts parts = {0};
  if (!source.size || looks_like_proto(source)) parts = proto_split(source);
  if (!parts.is_snapshot) fail(HLO_INVALID, "the file is not an HloSnapshot");
  hlo_module *its_module = module && parts.module.at ? proto_read_module(parts.module) : NULL;
  hlo_literal *its_arguments = arguments ? proto_read_arguments(&parts) : NULL;
  hlo_literal *its_result = result && parts.result.at ? proto_read_literal(parts.result) : NULL;
  if (module) *module = hlo_module_retain(its_module);
  if (arguments) *arguments = hlo_literal_retain(its_arguments);
  if (result) *result = hlo_literal_retain(its_result);
}

hlo_error *hlo_snapshot_load(const char *path, hlo_module **module, hlo_literal **arguments,
                             hlo_literal **result) {
  if (module) *module = NULL;
  if (arguments) *arguments = NULL;
  if (result) *result = NULL;
  trap attempt;
  TRY (attempt) load_snapshot(path, module, arguments, result);
  return error_about(path, trap_end(&attempt));
}

static void save_snapshot(const hlo_module *module, const hlo_literal *arguments,
                          const hlo_literal *result, const char *path) {
  REQUIRE_ARGUMENT(path);
  if (arguments && !shape_is_tuple(&arguments->shape))
    fail(HLO_INVALID, "the arguments must be a tuple, not %s", shape_string(&arguments->shape));
  byte_string bytes =
      proto_write_snapshot(module, literal_in_order(arguments), literal_in_order(result));
  file_write(path, &bytes, 1);
}

hlo_error *hlo_snapshot_save(const hlo_module *module, const hlo_literal *arguments,
                             const hlo_literal *result, const char *path) {
  trap attempt;
  TRY (attempt) save_snapshot(module, arguments, result, path);
  return error_about(path, trap_end(&attempt));
}

static void save_bytes(const void *bytes, size_t size, const char *path) {
  REQUIRE_ARGUMENT(path);
  file_write(path, (byte_string[]){bytes_given(bytes, size)}, 1);
}

hlo_error *hlo_bytes_save(const void *bytes, size_t size, const char *path) {
  trap attempt;
  TRY (attempt) save_bytes(bytes, size, path);
  return error_about(path, trap_end(&attempt));
}
