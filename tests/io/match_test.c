#include "dynhlo/arrays.h"
#include "tests/support/files.h"

static void free_list(void *list) { hlo_arrays_free(list); }
static void release_module(void *module) { hlo_module_release(module); }

TestSuite(match, .init = enter_test_folder, .fini = leave_test_folder);

static const char layer[] =
    "HloModule layer\nENTRY main {\n"
    "  p0.1 = f32[] parameter(0), metadata={op_name=\"params['dense'][0]\"}\n"
    "  p1.2 = f32[] parameter(1), metadata={op_name=\"params['scale']\"}\n"
    "  p2.3 = f32[] parameter(2), metadata={op_name=\"state.scale\"}\n"
    "  ROOT x.4 = f32[] parameter(3) }";

/* The arrays of a tuple, saved under `names` and loaded again. */
static hlo_arrays *saved(const char *path, const char *const *names, const char *tuple) {
  hlo_literal *value = literal_of(tuple);
  OK(hlo_literal_save(value, names, hlo_shape_tuple_size(hlo_literal_shape(value)), path));
  hlo_literal_release(value);
  hlo_arrays *list;
  OK(hlo_arrays_load(path, NULL, &list));
  arena_defer(test_memory(), free_list, list);
  return list;
}

#define LISTS(...) ((hlo_arrays *[]){__VA_ARGS__, NULL})

/* Compares the slots with `wanted`, in which "" is one that stays NULL. */
static hlo_error *match(const char *text, hlo_arrays *const *lists, bool cast,
                        const char *const *wanted) {
  hlo_module *module = module_of(text);
  arena_defer(test_memory(), release_module, module);
  size_t list_count = 0, count = hlo_computation_parameter_count(hlo_module_entry(module));
  while (lists[list_count]) list_count++;
  hlo_literal *arguments[4] = {NULL};
  hlo_match_options options = {.struct_size = sizeof options, .cast = cast};
  hlo_error *error = hlo_arrays_match(lists, list_count, module, &options, arguments, count);
  for (size_t i = 0; i < count && (error || wanted); i++) {
    if (error || !*wanted[i])
      cr_assert_null(arguments[i]);
    else
      expect_literal(arguments[i], wanted[i]);
    hlo_literal_release(arguments[i]);
  }
  return error;
}

Test(match, names_come_before_order) {
  hlo_arrays *named = saved("w.safetensors", ARGS("x", "unused", "dense.0", "state/scale"),
                            "(f32[] 4, u8[] 9, f32[] 1, f32[] 3)");
  OK(match(layer, LISTS(named), false, ARGS("f32[] 1", "", "f32[] 3", "f32[] 4")));
  OK(match(layer, LISTS(saved("x.npy", NULL, "(f32[] 2)"), named), false,
           ARGS("f32[] 1", "f32[] 2", "f32[] 3", "f32[] 4")));
  OK(match(layer, LISTS(saved("a.npz", ARGS("p1.2", "arr_0"), "(f32[] 2, f32[] 1)")), false,
           ARGS("f32[] 1", "f32[] 2", "", "")));
}

Test(match, numbers_give_an_order_but_foreign_names_do_not) {
  const char *values = "(f32[] 1, f32[] 2)";
  OK(match(layer, LISTS(saved("a.safetensors", ARGS("1", "0"), values)), false,
           ARGS("f32[] 2", "f32[] 1", "", "")));
  for (const char *const *path = ARGS("a.npz", "a.safetensors"); *path; path++) {
    FAILS(match(layer, LISTS(saved(*path, ARGS("a", "z"), values)), false, NULL),
          "Its names are a, z; the parameters are params['dense'][0], params['scale'], "
          "state.scale, x.4.");
    FAILS(match(layer, LISTS(saved(*path, ARGS("z"), "(f32[] 1)")), false, NULL), "names are z;");
    FAILS(match(layer, LISTS(saved(*path, ARGS("arr_0", "z"), values)), false, NULL), "are z;");
  }
}

Test(match, doubt_is_an_error) {
  FAILS(match(layer, LISTS(saved("a.npz", ARGS("scale"), "(f32[] 1)")), false, NULL),
        "scale in a.npz could be for several parameters");
  FAILS(match(layer, LISTS(saved("a.npz", ARGS("x", "x.4"), "(f32[] 1, f32[] 2)")), false, NULL),
        "both x in a.npz and x.4 in a.npz");
  hlo_arrays *three = saved("a.npz", NULL, "(f32[] 1, f32[] 2, f32[] 3)");
  FAILS(match(layer, LISTS(three, three), false, NULL), "takes 4 arguments, but was given 6");
}

Test(match, another_type_needs_a_cast) {
  hlo_arrays *wide = saved("x.npy", NULL, "(f64[] 0.1)");
  FAILS(match(layer, LISTS(wide), false, NULL), "x.npy is f64[], but the parameter params");
  OK(match(layer, LISTS(wide), true, ARGS("f32[] 0.1", "", "", "")));
}

Test(match, plain_bytes_take_the_type_of_their_parameter) {
  hlo_arrays *bytes = saved("x.npy", NULL, "(s4[2] {-3, 7})");
  OK(match("ENTRY e { ROOT x = s4[2] parameter(0) }", LISTS(bytes), true, ARGS("s4[2] {-3, 7}")));
  FAILS(match(layer, LISTS(bytes), true, NULL), "numpy does not record");
}

Test(match, a_tuple_parameter_takes_a_tuple_or_its_arrays) {
  const char *nested = "ENTRY e { ROOT t = (s32[], (f32[])) parameter(0) }";
  const char *const *wanted = ARGS("(s32[] 1, (f32[] 2))");
  OK(match(nested, LISTS(saved("a.npz", NULL, "(s32[] 1, f32[] 2)")), false, wanted));
  OK(match(nested, LISTS(saved("a.pb", NULL, "(s64[] 1, (f64[] 2))")), true, wanted));
  FAILS(match(nested, LISTS(saved("a.npz", NULL, "(s32[] 1)")), false, NULL), "too few arrays");
}

Test(match, slots_that_the_caller_filled_stay) {
  hlo_module *module = module_of(layer);
  hlo_literal *own = literal_of("f32[] 1"), *other = literal_of("f32[] 2");
  hlo_literal *arguments[] = {own, NULL, NULL, own};
  hlo_arrays *list;
  OK(hlo_arrays_new((hlo_literal *[]){other, other}, (const char *[]){"x", NULL}, 2, &list));
  FAILS(hlo_arrays_match(&list, 1, module, NULL, arguments, 3), "has 3 slots");
  OK(hlo_arrays_match(&list, 1, module, NULL, arguments, 4));
  cr_assert(arguments[0] == own && arguments[1] == other && !arguments[2] && arguments[3] == own);
  hlo_arrays_free(list);
  hlo_literal_release(arguments[1]);
  hlo_literal_release(other);
  hlo_literal_release(own);
  hlo_module_release(module);
}
