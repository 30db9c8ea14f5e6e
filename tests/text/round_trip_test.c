/* XLA reads each sample, and prints the same attributes back. */
#include "tests/support/files.h"
#include "tests/text/support.h"

#include <stdio.h>
#include <stdlib.h>

Test(round_trip, samples_are_printed_as_they_are_written) {
  for (size_t i = 0; i < SAMPLE_COUNT; i++) {
    const char *source = sample_text(sample_names[i]);
    cr_expect_str_eq(reprinted(source), source);
  }
}

static const char *by_way_of_proto(const char *source) {
  hlo_module *module = module_of(source), *loaded;
  char *bytes;
  size_t size;
  OK(hlo_module_write(module, HLO_FORMAT_PROTO, &bytes, &size));
  OK(hlo_module_read(bytes, size, NULL, &loaded));
  const char *result = printed(loaded);
  hlo_free(bytes);
  hlo_module_release(module);
  hlo_module_release(loaded);
  return result;
}

Test(round_trip, samples_survive_a_proto) {
  for (size_t i = 0; i < SAMPLE_COUNT; i++) {
    const char *source = sample_text(sample_names[i]), *result = by_way_of_proto(source);
    /* A proto always has the entry's layout, which adds to the first line. */
    if (strstr(source, "entry_computation_layout"))
      cr_expect_str_eq(result, source);
    else
      cr_expect_str_eq(strchr(result, '\n'), strchr(source, '\n'));
  }
}

Test(round_trip, the_device_counts_survive_a_proto) {
  EXPECT_HOLDS(by_way_of_proto("HloModule m, replica_count=2, num_partitions=4 "
                               "e { c = s32[] constant(1) }"),
               ", replica_count=2, num_partitions=4\n");
}

static bool any_sample_holds(const char *format, const char *word) {
  char wanted[100];
  snprintf(wanted, sizeof wanted, format, word);
  for (size_t i = 0; i < SAMPLE_COUNT; i++)
    if (strstr(sample_text(sample_names[i]), wanted)) return true;
  return false;
}

/* Ops that no sample has must be plain enough to be tried here. */
Test(round_trip, every_opcode_is_read_and_written) {
  for (const op_info *row = op_table; row < op_table + OPCODE_COUNT; row++) {
    if (any_sample_holds(" %s(", row->name)) continue;
    cr_assert(row->flags & ELEMENTWISE && !row->attributes[0], "no sample has %s", row->name);
    const char *type = row->kinds & KIND_FLOAT ? "f32" : "s32";
    char line[100], source[200];
    snprintf(line, sizeof line, "%%y = %s[2] %s(%s)\n", type, row->name,
             &"%x, %x, %x"[4 * (3 - row->arity)]);
    snprintf(source, sizeof source, "e { x = %s[2] parameter(0) %s }", type, line);
    EXPECT_HOLDS(reprinted(source), line);
    EXPECT_HOLDS(by_way_of_proto(source), row->name);
  }
}

Test(round_trip, every_attribute_is_in_a_sample) {
  for (attribute which = ATTRIBUTE_NONE + 1; which < ATTRIBUTE_COUNT; which++) {
    const char *name = attribute_table[which].name;
    if (name) cr_expect(any_sample_holds(", %s=", name), "no sample has %s", name);
  }
}

Test(round_trip, files_as_people_save_them) {
  for (size_t i = 0; i < SAMPLE_COUNT; i++) {
    const char *clean = sample_text(sample_names[i]);
    char *saved = calloc(20, strlen(clean)), *to = stpcpy(saved, "\xef\xbb\xbf// caf\xc3\xa9\r\n");
    for (const char *at = clean; *at; at++)
      if (*at == '\n')
        to = stpcpy(to, at[1] == ' ' ? " // }\r\n\t/* { */" : "\t\r\n");
      else
        *to++ = *at;
    cr_expect_str_eq(reprinted(saved), clean);
    free(saved);
  }
}

static void expect_refusal_or_stable_text(const char *source, size_t size) {
  hlo_module *module;
  hlo_error *error = read_text(source, size, &module);
  if (error) {
    cr_assert(!strncmp(hlo_error_message(error), "m.hlo:", 6), "%s", hlo_error_message(error));
  } else {
    char *once = strdup(printed(module));
    cr_assert_str_eq(reprinted(once), once);
    free(once);
  }
  hlo_error_free(error);
  hlo_module_release(module);
}

Test(round_trip, damaged_samples_are_refused_or_stable) {
  static const char marks[] = "{}()[],=:\"\\/*-_x?%09 \n";
  uint64_t seed = 1;
  for (size_t i = 0; i < SAMPLE_COUNT; i++) {
    char *source = strdup(sample_text(sample_names[i]));
    size_t size = strlen(source);
    for (int trial = 0; trial < 200; trial++) {
      size_t at = random_bits(&seed) % size;
      char original = source[at];
      expect_refusal_or_stable_text(source, at);
      source[at] = marks[random_bits(&seed) % sizeof marks];
      expect_refusal_or_stable_text(source, size);
      source[at] = original;
    }
    free(source);
  }
}

static hlo_error *read_and_write(void *source) {
  hlo_module *module;
  char *bytes = NULL;
  hlo_error *error = read_text(source, strlen(source), &module);
  if (!error) error = hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL);
  hlo_free(bytes);
  hlo_module_release(module);
  return error;
}

Test(round_trip, every_allocation_may_fail) {
  static const char *const names[] = {"annotations", "constants", "other_releases"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    fail_each_allocation(read_and_write, (void *)sample_text(names[i]));
}
