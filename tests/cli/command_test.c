/* The command as a user runs it, through a shell. */
#include "dynhlo/arrays.h"
#include "tests/support/command.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void prepare(void) {
  enter_test_folder();
  put_text("scale.hlo", "HloModule scale\nENTRY main {\n"
                        "  x = f32[<=4] parameter(0)\n  k = f32[] parameter(1)\n"
                        "  n = s32[] get-dimension-size(x), dimensions={0}\n"
                        "  wide = f32[4] broadcast(k), dimensions={}\n"
                        "  ROOT y = f32[<=4] multiply(x, wide) }");
  put_text("square.hlo", "ENTRY main { x = f32[] parameter(0)\n ROOT y = f32[] multiply(x, x) }");
}

TestSuite(command, .init = prepare, .fini = leave_test_folder);

static void delete_json(void *json) { cJSON_Delete(json); }

static const cJSON *json_of(const char *arguments) {
  cJSON *json = cJSON_ParseWithOpts(dynhlo(arguments, 0, "{"), NULL, true);
  cr_assert_not_null(json, "%s", arguments);
  arena_defer(test_memory(), delete_json, json);
  return json;
}

Test(command, help_has_an_example_for_every_command) {
  dynhlo("--help", 0, "Commands:");
  dynhlo("", 2, "!Commands:");
  dynhlo("help run", 0, "--check-nan");
  dynhlo("--version", 0, hlo_version());
#define COMMAND(name) dynhlo(#name " --help", 0, "Example:\n  dynhlo " #name " ");
#include "cli/commands.def"
#undef COMMAND
}

Test(command, wrong_usage_has_status_2_and_a_hint) {
  dynhlo("rnu", 2, "!did you mean `run`?");
  dynhlo("run scale.hlo --egnine fast", 2, "!did you mean `--engine`?");
  dynhlo("run", 2, "!MODULE is missing");
  dynhlo("check scale.hlo extra", 2, "!unexpected argument `extra`");
  dynhlo("convert scale.hlo", 2, "!-o OUT is required");
  dynhlo("run scale.hlo --engine quick", 2, "!must be fast or reference");
  dynhlo("run scale.hlo --threads", 2, "!needs a value");
  dynhlo("run scale.hlo --threads=0", 2, "!whole number from 1");
  dynhlo("run scale.hlo --strict=no", 2, "!takes no value");
  dynhlo("run scale.hlo --timeout nan", 2, "!number from 0 up");
  dynhlo("run scale.hlo --memory-limit 2Q", 2, "!such as 4096");
  dynhlo("run scale.hlo --check-nan --engine fast", 2, "!need the reference engine");
  dynhlo("test . --backend cp --memory-limit 1G", 2, "!either --backend or --memory-limit");
  dynhlo("diff scale.hlo --engine reference", 2, "!unknown option");
  dynhlo("check scale.hlo --bound 0:1", 2, "!PARAM:DIM=N");
  dynhlo("grad square.hlo --wrt 0, -o g.hlo", 2, "!a list such as 0,1");
  dynhlo("vmap square.hlo --size '<8' -o g.hlo", 2, "!--size must be");
}

Test(command, run_prints_or_saves_actual_sizes) {
  cr_assert_str_eq(dynhlo("run scale.hlo 'f32[2] {1, 2}' 'f32[] 3'", 0, ""), "f32[2] {3, 6}\n");
  dynhlo("run scale.hlo 'f32[0] {}' 'f32[] 3' --engine=reference", 0, "f32[0] {}\n");
  dynhlo("run scale.hlo 'f32[1] {2}' 'f32[] 3' -o y.npy", 0, "");
  dynhlo("run scale.hlo y.npy 'f64[] 0.5' --cast -o y.pb", 0, "");
  dynhlo("run - y.pb 'f32[] 1' --threads 1 --isa portable < scale.hlo", 0, "f32[1] {3}");
}

Test(command, refused_input_has_status_1_and_keeps_the_output) {
  put_text("y.npy", "old");
  dynhlo("run scale.hlo 'f32[5] {1, 2, 3, 4, 5}' 'f32[] 1' -o y.npy", 1, "!above its bound");
  cr_assert_str_eq(get_file("y.npy").at, "old");
  dynhlo("run scale.hlo 'f32[1] {1}'", 1, "!nothing is given for parameter 1, k: f32[]");
  dynhlo("run square.hlo 'f32[] 1' 'f32[] 1'", 1, "!takes 1 argument, but was given 2");
  dynhlo("run square.hlo 'f64[] 1'", 1, "!--cast");
  dynhlo("run square.hlo 'f32[2] {1'", 1, "!input 0");
  dynhlo("run square.hlo -1.5", 1, "!a literal starts with its shape");
  dynhlo("run square.hlo '[1, 2]'", 1, "!a literal starts with its shape");
  dynhlo("run square.hlo absent.npy", 1, "!absent.npy: cannot open");
  dynhlo("check absent.hlo", 1, "!absent.hlo: cannot open");
  dynhlo("run square.hlo 'f32[] 1' >&-", 1, "!cannot write to standard output");
}

Test(command, a_bad_output_path_is_refused_before_the_module_is_read) {
  dynhlo("run absent.hlo -o y.csv", 2, "!must end in .npy");
  cr_assert(mkdir("folder", 0777) == 0 && symlink("nothing", "link") == 0);
  for (const char *const *name = ARGS("run", "convert", "grad", "graph", "reduce --test false");
       *name; name++) {
    const char *start = arena_printf(test_memory(), "%s absent.hlo -o", *name);
    dynhlo(arena_printf(test_memory(), "%s nowhere/y", start), 1, "!nowhere/y: cannot write");
    dynhlo(arena_printf(test_memory(), "%s folder", start), 1, "!Is a directory");
    dynhlo(arena_printf(test_memory(), "%s link", start), 1, "!leads to no file");
    dynhlo(arena_printf(test_memory(), "%s ''", start), 2, "!-o needs a value");
  }
}

Test(command, a_full_disk_keeps_the_old_output_and_leaves_nothing) {
  for (const char *const *words =
           ARGS("run square.hlo 'f32[] 1'", "convert square.hlo", "graph square.hlo");
       *words; words++) {
    put_text("kept", "old");
    /* A build for coverage cannot write its counts either, and says so. */
    dynhlo(arena_printf(test_memory(),
                        "--version; (ulimit -f 0; GCOV_PREFIX=/dev/null "
                        "dynhlo %s -o kept 2>&1; echo status $?) | grep -v ^profiling:",
                        *words),
           0, "kept: cannot write: File too large\nstatus 1");
    cr_assert_str_eq(get_file("kept").at, "old");
    dynhlo(arena_printf(test_memory(), "%s -o - >/dev/full", *words), 1, "!No space left");
  }
  cr_assert_eq(files_in_folder(), 5); /* Two modules, kept, out and err. */
}

Test(command, an_output_may_be_an_input_and_have_any_name) {
  dynhlo("run square.hlo 'f32[] 3' -o 'naïve 数.npz'", 0, "");
  dynhlo("run square.hlo 'naïve 数.npz' -o 'naïve 数.npz'", 0, "");
  put_text("é.txt", "\xef\xbb\xbf\tf32[1] {2} // saved on Windows\r\n");
  dynhlo("convert scale.hlo -o scale.hlo && dynhlo run scale.hlo é.txt 'naïve 数.npz'", 0,
         "f32[1] {162}");
}

Test(command, an_array_file_is_not_taken_for_a_module) {
  dynhlo("run square.hlo 'f32[] 3' -o y.NPY", 0, "");
  dynhlo("run y.NPY", 1, "!y.NPY: this is not a module");
}

Test(command, large_results_show_their_edges) {
  put_text("big.hlo", "ENTRY e { i = s32[7,200] iota(), iota_dimension=1\n"
                      "  c = pred[] constant(true)\n ROOT t = (s32[7,200], pred[]) tuple(i, c) }");
  const char *row = "    {0, 1, 2, ..., 197, 198, 199}";
  cr_assert_str_eq(dynhlo("run big.hlo", 0, ""),
                   arena_printf(test_memory(),
                                "(\n  s32[7,200] {\n%s,\n%s,\n%s,\n    ...,\n%s,\n%s,\n%s\n  },\n"
                                "  pred[] true\n)\n",
                                row, row, row, row, row, row));
  hlo_literal *whole = literal_of(dynhlo("run big.hlo --full", 0, "100, 101"));
  cr_assert_eq(((const int32_t *)hlo_literal_data(hlo_literal_tuple_element(whole, 0)))[1399], 199);
  hlo_literal_release(whole);
}

Test(command, runs_obey_their_options) {
  put_text("loop.hlo", "yes { s = s32[] parameter(0)\n ROOT t = pred[] constant(true) }\n"
                       "flip { s = s32[] parameter(0)\n ROOT n = s32[] not(s) }\n"
                       "ENTRY e { x = s32[] parameter(0)\n"
                       "  ROOT w = s32[] while(x), condition=yes, body=flip }");
  dynhlo("run loop.hlo 's32[] 0' --timeout 0.05", 1, "!time");
  put_text("noise.hlo", "ENTRY e { a = f32[] constant(0)\n b = f32[] constant(1)\n"
                        "  ROOT r = f32[100000] rng(a, b), distribution=rng_uniform }");
  dynhlo("run noise.hlo --memory-limit 64KiB", 1, "!limit");
  const char *first = dynhlo("run noise.hlo --seed 1 --memory-limit 1G", 0, "...");
  cr_assert_str_eq(first, dynhlo("run noise.hlo --seed 1", 0, ""));
  cr_assert_str_neq(first, dynhlo("run noise.hlo --seed 2", 0, ""));
  put_text("add.hlo", "ENTRY e { a = s32[<=4] parameter(0)\n b = s32[<=4] parameter(1)\n"
                      "  ROOT s = s32[<=4] add(a, b) }");
  dynhlo("run add.hlo 's32[2] {1, 2}' 's32[3] {1, 2, 3}'", 0, "{2, 4}");
  dynhlo("run add.hlo 's32[2] {1, 2}' 's32[3] {1, 2, 3}' --strict", 1, "!s = add");
}

Test(command, trace_and_check_nan_see_each_instruction) {
  put_text("log.hlo",
           "ENTRY e { x = f32[<=9] parameter(0)\n filler = f32[] constant(nan)\n"
           "  y = f32[<=9] log(x), metadata={op_name=\"ln\" source_file=\"m.py\" source_line=7}\n"
           "  ROOT t = (f32[<=9]) tuple(y) }");
  dynhlo("run log.hlo 'f32[1] {1}' --trace", 0,
         "!y = log(x) -> f32[1] {0}\nt = tuple(y) -> (f32[1]");
  dynhlo("run log.hlo 'f32[9] {1, 2, 3, 4, 5, 6, 7, 8, nan}' --trace", 0,
         "!f32[9] min 1, max 8, mean 4.5, 1 nan");
  dynhlo("run log.hlo 'f32[1] {1}' --check-nan", 0, "f32[1] {0}");
  dynhlo("run log.hlo 'f32[2] {1, -1}' --check-nan", 1, "!NaN in y = log(x) at m.py:7 (ln)");
  cr_assert(strstr(get_file("err").at, "x: f32[2] {1, -1}"));
  dynhlo("run log.hlo 'f32[1] {nan}' --check-nan", 1, "!NaN in x = parameter()");
  put_text("wide.hlo", "ENTRY e { a = f32[] constant(nan)\n z = f32[] constant(0)\n"
                       "  ROOT t = tuple(a, a, a, a, a, a, a, a, z) }");
  dynhlo("run wide.hlo --check-nan", 1, "!tuple(a, a, a, a, a, a, a, a, ...)");
  cr_assert_null(strstr(get_file("err").at, "z: "));
}

Test(command, check_and_convert) {
  const char *signature = "scale(x: f32[<=4], k: f32[]) -> f32[<=4]\n";
  dynhlo("convert scale.hlo -o scale.pb", 0, "");
  cr_assert_str_eq(dynhlo("check scale.pb", 0, ""), signature);
  cr_assert_str_eq(dynhlo("convert scale.pb -o /dev/stdout | dynhlo check -", 0, ""), signature);
  put_text("elided.hlo", "ENTRY e { ROOT c = f32[99] constant({...}) }");
  dynhlo("check elided.hlo", 0, "!valid, but cannot run here");
}

Test(command, a_name_that_parameters_share_is_not_shown) {
  put_text("tf.hlo", "ENTRY f { a.1 = f32[] parameter(0), metadata={op_name=\"XLA_Args\"}\n"
                     "  b.2 = f32[] parameter(1), metadata={op_name=\"XLA_Args\"}\n"
                     "  ROOT c.3 = f32[] parameter(2), metadata={op_name=\"scale\"} }");
  dynhlo("check tf.hlo", 0, "(a.1: f32[], b.2: f32[], scale: f32[])");
  dynhlo("run tf.hlo 'f32[] 1' 'f64[] 1'", 1, "!the parameter b.2 is");
}

Test(command, stablehlo_takes_its_bounds_from_flags_or_inputs) {
  put_text("m.mlir", "func.func @main(%k: tensor<f32> loc(\"k\"), %x: tensor<?xf32> loc(\"x\"))\n"
                     "    -> tensor<?xf32> {\n"
                     "  %y = stablehlo.negate %x : tensor<?xf32>\n  return %y : tensor<?xf32> }");
  dynhlo("check m.mlir", 1, "!--bound");
  dynhlo("check m.mlir --bound 9", 0, "-> f32[<=9]");
  dynhlo("check m.mlir --bound 9 --bound 1:0=5", 0, "-> f32[<=5]");
  dynhlo("run m.mlir 'f32[] 0' 'f32[2] {1, 2}'", 0, "f32[2] {-1, -2}");
  hlo_literal *x = literal_of("f32[3] {1, 2, 3}");
  OK(hlo_literal_save(x, ARGS("x"), 1, "x.safetensors"));
  hlo_literal_release(x);
  dynhlo("run m.mlir x.safetensors 'f32[] 0'", 0, "f32[3] {-1, -2, -3}");
  dynhlo("run m.mlir x.safetensors 'f32[] 0' --map", 0, "f32[3] {-1, -2, -3}");
  dynhlo("run m.mlir 'f32[] 0'", 1, "!nothing is given for parameter 1, x");
  dynhlo("run m.mlir", 1, "!--bound");
}

Test(command, derived_modules_take_their_inputs_by_the_same_names) {
  put_text("m.mlir",
           "func.func @main(%a: tensor<f32> loc(\"p['w']\"), %b: tensor<f32> loc(\"x\"))\n"
           "    -> tensor<f32> {\n"
           "  %y = stablehlo.subtract %a, %b : tensor<f32>\n  return %y : tensor<f32> }");
  hlo_literal *values = literal_of("(f32[] 1, f32[] 5)");
  OK(hlo_literal_save(values, ARGS("x", "w"), 2, "both.npz"));
  hlo_literal_release(values);
  dynhlo("grad m.mlir -o g.hlo && dynhlo run g.hlo both.npz", 0, "(\n  f32[] 4,");
  dynhlo("jvp m.mlir --wrt 0 --batch 1 -o j.pb && dynhlo run j.pb both.npz 'f32[1] {3}'", 0,
         "f32[] 4,\n  f32[1] {3}");
  dynhlo("vmap g.hlo --size 2 -o v.hlo && dynhlo check v.hlo", 0, "(p['w']: f32[2], x: f32[2])");
  dynhlo("reduce m.mlir --test 'dynhlo run $1 both.npz | grep -qx \"f32.. 4\" && exit 3; true' -o "
         "r.hlo",
         0, "");
  dynhlo("check r.hlo", 0, "(p['w']: f32[], x: f32[])");
}

static void put_snapshot(const char *path, const char *arguments, const char *result) {
  hlo_module *module = module_of("ENTRY e { x = f32[<=2] parameter(0)\n n = s32[] parameter(1)\n"
                                 "  ROOT t = (f32[<=2], s32[]) tuple(x, n) }");
  hlo_literal *given = literal_of(arguments), *wanted = result ? literal_of(result) : NULL;
  OK(hlo_snapshot_save(module, given, wanted, path));
  hlo_literal_release(wanted);
  hlo_literal_release(given);
  hlo_module_release(module);
}

Test(command, test_judges_snapshots) {
  cr_assert(mkdir("cases", 0777) == 0 && mkdir("cases/inner", 0777) == 0);
  dynhlo("test cases", 1, "0 passed, 0 failed");
  dynhlo("test absent.pb", 1, "FAIL absent.pb: cannot open");
  put_snapshot("cases/near.pb", "(f32[2] {1, nan}, s32[] 1)", "(f32[2] {1.000001, nan}, s32[] 1)");
  put_snapshot("cases/inner/far.pb", "(f32[2] {0, 1}, s32[] 1)", "(f32[2] {0, 1.1}, s32[] 1)");
  dynhlo("run cases/near.pb", 0, "f32[2] {1, nan}");
  dynhlo("test cases", 1, "far.pb: element 0: 1 of 2 differ, by up to 0.1; at [1] got 1, want 1.1");
  dynhlo("test cases --only 'n*' --verbose", 0, "ok cases/near.pb");
  dynhlo("test cases --atol 0.2", 0, "2 passed, 0 failed\n");
  put_text("cases/inner/index.tsv", "\xef\xbb\xbfnote\tname\trtol\r\n\tfar\t0.2\r\n\r\n");
  dynhlo("test cases --engine reference", 0, "2 passed, 0 failed\n");
  dynhlo("test cases --rtol 0", 1, "0 passed, 2 failed\n");
  put_text("cases/inner/index.tsv", "\"Name\"\t RTOL \tatol\r\"far.pb\"\t0.2 \t \r\t\t\r");
  dynhlo("test cases", 0, "2 passed, 0 failed\n");
  put_text("cases/inner/index.tsv", "name\trtol\nfar\t0\nfar\t1");
  dynhlo("test cases", 1, "!two rows are named far");
  put_text("cases/inner/index.tsv", "name\trtol\r\nfar\t0,2\r\n");
  dynhlo("test cases", 1, "!index.tsv:2: a tolerance must be a number");
}

Test(command, no_tolerance_hides_other_differences) {
  const char *const wanted[][2] = {{"(f32[1] {1}, s32[] 2)", "element 1: 1 of 1 differ"},
                                   {"(f32[1] {inf}, s32[] 1)", "want inf"},
                                   {"(f32[1] {nan}, s32[] 1)", "want nan"},
                                   {"(f32[2] {1, 1}, s32[] 1)", "got f32[1], want f32[2]"},
                                   {NULL, "has no result"}};
  for (size_t i = 0; i < COUNT_OF(wanted); i++) {
    put_snapshot("case.pb", "(f32[1] {1}, s32[] 1)", wanted[i][0]);
    dynhlo("test case.pb --rtol 9 --atol 9", 1, wanted[i][1]);
  }
}

Test(command, a_large_element_hides_no_error_in_a_small_one) {
  const char *const pairs[][2] = {
      {"f32[2] {1e9, 1000}", "f32[2] {1e9, -1000}"},
      {"f32[2] {1.000001e9, 1000}", "f32[2] {1e9, -1000}"},
      {"f32[2] {1, 1e-6}", "f32[2] {1, -1e-6}"},
      {"f32[4] {-1e30, -1e30, -1e30, 1}", "f32[4] {-1e30, -1e30, -1e30, 1.001}"},
      {"f64[2] {1e18, 1}", "f64[2] {1e18, 2}"},
      {"bf16[2] {1e9, 1000}", "bf16[2] {1e9, -1000}"}};
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    const char *elements = strchr(pairs[i][0], '{');
    put_text("m.hlo", arena_printf(test_memory(), "ENTRY e { ROOT c = %.*s constant(%s) }",
                                   (int)(elements - pairs[i][0]), pairs[i][0], elements));
    put_text("other.txt", pairs[i][1]);
    dynhlo("diff m.hlo --against other.txt", 1, "1 of");
  }
  put_snapshot("case.pb", "(f32[2] {1e9, 1000}, s32[] 1)", "(f32[2] {1e9, -1000}, s32[] 1)");
  dynhlo("test case.pb", 1, "at [1] got 1000, want -1000");
}

Test(command, the_default_tolerance_allows_for_sums_that_cancel) {
  put_text("same.hlo", "ENTRY e { ROOT x = f32[<=4] parameter(0) }");
  put_text("unit.txt", "f32[2] {1, 1e-7}");
  dynhlo("diff same.hlo 'f32[2] {1, 0}' --against unit.txt", 0, "agrees");
  put_text("rounded.txt", "f32[4] {1000000.125, 2000000.25, 3000000.25, 0.5}");
  dynhlo("diff same.hlo 'f32[4] {1e6, 2e6, 3e6, 0.25}' --against rounded.txt", 0, "agrees");
}

Test(command, bench_reports_times_and_steps) {
  const char *bench = "bench scale.hlo 'f32[2] {1, 2}' 'f32[] 3' --seconds 0 --profile";
  dynhlo(bench, 0, "instructions");
  const cJSON *json = json_of(arena_printf(test_memory(), "%s --json", bench));
  for (const char *const *key = ARGS("prepare_s", "first_run_s", "median_s", "peak_bytes"); *key;
       key++)
    cr_assert_gt(cJSON_GetNumberValue(cJSON_GetObjectItem(json, *key)), 0, "%s", *key);
  cr_assert_gt(cJSON_GetArraySize(cJSON_GetObjectItem(json, "profile")), 0);
}

Test(command, bounds_as_a_table_and_as_json) {
  put_text("b.hlo", "ENTRY e { x = u64[<=8] parameter(0)\n p = s8[] parameter(1)\n"
                    "  n = s32[] get-dimension-size(x), dimensions={0}\n"
                    "  c = s8[] constant(-5)\n ROOT m = s8[] minimum(p, c) }");
  cr_assert_str_eq(dynhlo("bounds b.hlo", 0, ""),
                   "instruction  opcode              shape     sizes   values\n"
                   "x            parameter           u64[<=8]  [0..8]  all ?\n"
                   "p            parameter           s8[]              ?\n"
                   "n            get-dimension-size  s32[]             0..8\n"
                   "c            constant            s8[]              -5\n"
                   "m            minimum             s8[]              ?..-5\n");
  dynhlo("bounds b.hlo --json", 0, "\"m\": {\"lower\": [-128], \"upper\": [-5]}");
  dynhlo("bounds b.hlo --json", 0, "18446744073709551615]");
  cr_assert_eq(cJSON_GetArraySize(json_of("bounds b.hlo --json")), 5);
}

Test(command, json_is_whole_or_absent) {
  put_text("b.hlo", "ENTRY e { n = s32[] constant(1)\n"
                    "  ROOT p = s32[1000000,1000000,1000] parameter(0) }");
  cr_assert_str_empty(dynhlo("bounds b.hlo --json", 1, "!p: "));
}

Test(command, json_escapes_names) {
  put_text("b.hlo", "ENTRY e { ROOT abcdefgh = s8[] constant(1) }");
  dynhlo("convert b.hlo -o b.pb", 0, "");
  byte_string proto = get_file("b.pb");
  for (char *name; (name = memmem(proto.at, proto.size, "abcdefgh", 8));)
    memcpy(name, "\"\\\n\xc3\xa9\xff\xc0\x80", 8);
  put_file("b.pb", proto);
  cr_assert_str_eq(json_of("bounds b.pb --json")->child->string, "\"\\\n\u00e9\ufffd\ufffd\ufffd");
}

Test(command, transforms_write_modules_that_run) {
  dynhlo("grad square.hlo --wrt 0 -o g.hlo", 0, "");
  dynhlo("run g.hlo 'f32[] 3'", 0, "f32[] 9,\n  f32[] 6");
  dynhlo("jvp square.hlo --wrt 0 --batch 2 -o j.pb", 0, "");
  dynhlo("run j.pb 'f32[] 3' 'f32[2] {1, 2}'", 0, "f32[] 9,\n  f32[2] {6, 12}");
  dynhlo("vmap scale.hlo --size 2 --ragged -o v.hlo && dynhlo check v.hlo", 0, "s32[2,1]");
  dynhlo("vmap scale.hlo --size '<=8' --in-axes none,0 -o v.hlo", 0, "");
  dynhlo("run v.hlo 'f32[1] {2}' 'f32[2] {3, 4}'", 0, "f32[2,1] {\n  {6},\n  {8}\n}");
  dynhlo("grad scale.hlo -o g.hlo", 1, "!scalar");
}

Test(command, pad_takes_sizes_as_data) {
  dynhlo("check scale.hlo", 0, "!needs `dynhlo pad`");
  dynhlo("pad scale.hlo -o p.mlir", 0, "");
  cr_assert_str_eq(dynhlo("check p.mlir 2>&1 | grep -c 'dynhlo pad' || true", 0, ""), "0\n");
  dynhlo("run p.mlir 'f32[4] {1, 2, nan, nan}' 'f32[] 3' 's32[1] {2}'", 0,
         "f32[4] {3, 6, 0, 0},\n  s32[1] {2},\n  s32[] 0");
  dynhlo("run p.mlir 'f32[4] {1, 2, 3, 4}' 'f32[] 3' 's32[1] {5}'", 0, "s32[] 1");
  put_text("checked.hlo", "ENTRY e { i = s32[] parameter(0)  n = s32[] constant(0)\n"
                          "  ROOT c = clamp(n, i, n), frontend_attributes={dynhlo_check=\"no\"} }");
  dynhlo("check checked.hlo", 0, "!needs `dynhlo pad`");
  put_text("short.hlo", "ENTRY e { x = f32[3] parameter(0)  n = s32[] parameter(1)\n"
                        "  ROOT y = f32[3] set-dimension-size(x, n), dimensions={0} }");
  dynhlo("check short.hlo", 0, "!needs `dynhlo pad`");
}

Test(command, mlir_may_start_with_a_global) {
  put_text("global.mlir", "ml_program.global private @w(dense<2> : tensor<i32>) : tensor<i32>\n"
                          "func.func @main() -> tensor<i32> {\n"
                          "%w = ml_program.global_load_const @w : tensor<i32>\n"
                          "return %w : tensor<i32>\n}");
  dynhlo("run global.mlir", 0, "s32[] 2");
}

Test(command, plan_prints_each_step) {
  put_text("p.hlo", "ENTRY e { x = f32[3] parameter(0)  ROOT y = f32[3] negate(x) }");
  cr_assert_str_eq(dynhlo("plan p.hlo", 0, ""), "f32[3] a1 = arguments\n"
                                                "f32[3] a0 = small negate f32[3] a1  # y\n"
                                                "return f32[3] a0\n");
  dynhlo("plan missing.hlo", 1, "!missing.hlo");
}
