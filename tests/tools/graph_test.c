#include "tests/support/command.h"

#include <string.h>

static void prepare(void) {
  enter_test_folder();
  put_text(
      "m.hlo",
      "sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT s = add(a, b) }\n"
      "half { v = f32[] parameter(0)\n h = f32[] constant(0.5)\n"
      "  ROOT halved = multiply(v, h) }\n"
      "ENTRY main { x = f32[<=8] parameter(0)\n p = pred[] parameter(1)\n"
      "  n = get-dimension-size(x), dimensions={0}\n zero = f32[] constant(0)\n"
      "  total = reduce(x, zero), dimensions={0}, to_apply=sum\n"
      "  y = f32[] conditional(p, total, zero), true_computation=half, false_computation=half\n"
      "  ROOT both = tuple(n, y) }");
}

TestSuite(graph, .init = prepare, .fini = leave_test_folder);

Test(graph, shows_bounds_clusters_and_calls) {
  const char *dot = dynhlo("graph m.hlo -o -", 0, "ENTRY main");
  static const char *const parts[] = {
      "f32&#91;&#60;=8&#93;", "sizes &#91;0..8&#93;", "in 0..8",   "= 0.5",
      "reduce by add",        "<b>half</b>",          "\" true\"", NULL};
  for (const char *const *part = parts; *part; part++) cr_assert(strstr(dot, *part), "%s", *part);
  cr_assert_null(strstr(dot, "<b>sum</b>"));
  dynhlo("graph m.hlo -o m.dot", 0, "");
  cr_assert_str_eq(get_file("m.dot").at, dot);
}

Test(graph, focus_keeps_what_is_within_the_radius) {
  const char *dot = dynhlo("graph m.hlo --focus %n --radius 1 -o -", 0, ">both<");
  cr_assert(strstr(dot, ">x<") && strstr(dot, "+ 1 not shown") && !strstr(dot, ">total<"));
  dynhlo("graph m.hlo --focus n -o -", 0, ">total<");
  dynhlo("graph m.hlo --focus totl -o -", 1, "!did you mean `total`?");
  dynhlo("graph m.hlo --radius 1 -o -", 2, "!needs --focus");
}

Test(graph, metadata_stays_text_in_a_picture) {
  put_text(
      "odd.hlo",
      "ENTRY e { ROOT x = f32[] parameter(0), metadata={op_name=\"<b>&\\\"\\\\N\\n\xff\xc3\xa9]\""
      " source_file=\"dir/\" source_line=3} }");
  dynhlo("graph odd.hlo -o odd.svg", 0, "");
  cr_assert(
      strstr(get_file("odd.svg").at, "&lt;b&gt;&amp;&quot;\\N\xef\xbf\xbd\xef\xbf\xbd\xc3\xa9]"),
      "%s", get_file("odd.svg").at);
  dynhlo("graph m.hlo -o m.png", 0, "");
  cr_assert_eq(memcmp(get_file("m.png").at, "\x89PNG", 4), 0);
}

Test(graph, failures_are_clear_and_keep_the_output) {
  put_text("m.svg", "old");
  dynhlo("--version; PATH=/absent '" BUILD_DIRECTORY "/dynhlo' graph m.hlo -o m.svg", 1,
         "!install Graphviz");
  put_text("dot", "#!/bin/sh\necho half > \"$4\"; echo broken; exit 3\n");
  dynhlo("--version; chmod +x dot; PATH=.:$PATH dynhlo graph m.hlo -o m.svg", 1,
         "!status 3: broken");
  cr_assert_str_eq(get_file("m.svg").at, "old");
  dynhlo("graph m.hlo -o m.jpeg", 2, "!must end in .svg");
  dynhlo("graph m.hlo -o absent/m.dot", 1, "!cannot write");
  dynhlo("--version; (echo 'ENTRY e {'; seq -f 'c%g = f32[] constant(1)' 2001; echo '}') | dynhlo "
         "graph - -o m.svg",
         1, "!--focus");
}
