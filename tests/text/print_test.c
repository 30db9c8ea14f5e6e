/* Modules that no text could have given, as a proto or a builder can. */
#include "tests/text/support.h"

static hlo_op *op_at(hlo_module *module, size_t index) { return module->entry->ops[index]; }

Test(print, names_become_readable_and_stay_distinct) {
  static const char *const names[][2] = {
      {"my input", "%my_input.1 = "}, {"my_input", "%my_input = "},
      {"my_input", "%my_input.2 = "}, {"f32", "%f32_ = "},
      {"__hidden", "%a_hidden = "},   {"1st", "%_1st = "},
      {"a)\n}", "%a___ = "},          {"caf\xc3\xa9", "%caf__ = "},
      {"ROOT", "%ROOT = "},           {NULL, "%copy = "}};
  hlo_module *module = module_of(entry_with("a = copy(x) b = copy(a) c = copy(b) d = copy(c) "
                                            "e = copy(d) f = copy(e) g = copy(f) h = copy(g) "
                                            "i = copy(h)"));
  for (size_t i = 0; i < COUNT_OF(names); i++) op_at(module, i)->name = names[i][0];
  module->name = "ENTRY";
  module->computations[0]->name = "";
  for (size_t i = 0; i < COUNT_OF(names); i++) EXPECT_HOLDS(printed(module), names[i][1]);
  EXPECT_HOLDS(printed(module), "HloModule %ENTRY\n\nENTRY %_ (my_input.1: ");
  OK(check_text(printed(module)));
  hlo_module_release(module);
}

Test(print, users_text_stays_text) {
  hlo_module *module = module_of(entry_with(""));
  const string_pair pairs[] = {{"a=\"b\",c", "{}, x={}"}, {"d", "{\n}"}, {NULL, NULL}};
  op_at(module, 0)->annotations =
      &(op_annotations){.frontend_attributes = {pairs, 3}, .backend_config = {"{\"}", 3}};
  EXPECT_HOLDS(printed(module), "frontend_attributes={a__b__c=\"{}, x={}\",d=\"{\\n}\",_=\"\"}, "
                                "backend_config=\"{\\\"}\"\n");
  OK(check_text(printed(module)));
  hlo_module_release(module);
}

Test(print, a_source_without_annotations_becomes_metadata) {
  hlo_module *module = module_of(entry_with(""));
  op_at(module, 0)->source = &(op_source){"layer", "model.c", 7, 0};
  EXPECT_HOLDS(printed(module),
               "metadata={op_name=\"layer\" source_file=\"model.c\" source_line=7}");
  hlo_module_release(module);
}

Test(print, an_original_value_may_list_its_tuples) {
  hlo_module *module = module_of(entry_with(""));
  original_array nodes[] = {{.position = {0}},
                            {.position = INTS(0)},
                            {.position = INTS(0, 0), .instruction = "a"},
                            {.position = INTS(1)}};
  op_at(module, 0)->annotations =
      &(op_annotations){.original_value = &(original_value){.leaves = {nodes, 4}}};
  EXPECT_HOLDS(printed(module), "origin={(({\"a\"}), {})}\n");
  hlo_module_release(module);
}

Test(print, annotations_that_text_cannot_hold_are_refused) {
  hlo_module *module = module_of(entry_with(""));
  char *bytes;
  op_at(module, 0)->annotations = &(op_annotations){.sharding = &(sharding){.type = 99}};
  FAILS(hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL), "no word for the value 99");

  named_sharding named = {.replicated_axes = {&(axis_reference){.axis = 3}, 1}};
  op_at(module, 0)->annotations = &(op_annotations){.sharding = &(sharding){.named = &named}};
  FAILS(hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL), "an axis that its mesh lacks");

  original_array leaves[] = {{.position = INTS(1)}, {.position = INTS(0)}};
  op_at(module, 0)->annotations =
      &(op_annotations){.original_value = &(original_value){.leaves = {leaves, 2}}};
  FAILS(hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL), "do not form a tree");

  module->annotations =
      &(module_annotations){.text_only = {&(string_pair){"replica_count", "1\ne {"}, 1}};
  FAILS(hlo_module_write(module, HLO_FORMAT_TEXT, &bytes, NULL), "`replica_count` is unknown or");
  hlo_module_release(module);
}
