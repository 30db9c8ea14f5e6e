#include "cli/cases.h"

#include "cli/files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct case_finder {
  case_list found;
  const char *pattern;
  const char *indexed_folder;
  case_list index; /* The rows of that folder's index.tsv, by name. */
} case_finder;

static int by_name(const void *a, const void *b) {
  return strcmp(((const test_case *)a)->name, ((const test_case *)b)->name);
}

static void add_case(case_list *list, test_case added) {
  list->at = grown(list->at, list->count, sizeof added);
  list->at[list->count++] = added;
}

enum { NAME_COLUMN, RTOL_COLUMN, ATOL_COLUMN, COLUMN_COUNT };

/* Without the blanks and quotes around it, which people and spreadsheets add. */
static char *take_cell(char **row) {
  char *cell = strsep(row, "\t");
  cell += strspn(cell, " \"");
  for (size_t end = strlen(cell); end && strchr(" \"", cell[end - 1]);) cell[--end] = 0;
  return cell;
}

static const char *case_name(const char *file_name) {
  int length = (int)strlen(file_name) - (has_suffix(file_name, ".pb") ? 3 : 0);
  return formatted("%.*s", length, file_name);
}

static double read_tolerance(const char *cell, const char *path, size_t line) {
  if (!*cell) return -1;
  char *end;
  double value = strtod(cell, &end);
  if (*end || !isfinite(value) || value < 0)
    die("%s:%zu: a tolerance must be a number from 0 up, not `%s`", path, line, cell);
  return value;
}

static void find_columns(char *header, size_t *columns, const char *path) {
  static const char *const titles[COLUMN_COUNT] = {"name", "rtol", "atol"};
  if (strncmp(header, "\xef\xbb\xbf", 3) == 0) header += 3;
  for (size_t position = 0; header; position++) {
    const char *title = take_cell(&header);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
      if (strcasecmp(title, titles[i]) == 0) columns[i] = position;
  }
  if (columns[NAME_COLUMN] == SIZE_MAX)
    die("%s:1: the first line must title the columns name, rtol and atol, between tabs", path);
}

static test_case read_row(char *row, const size_t *columns, const char *path, size_t line) {
  const char *cells[COLUMN_COUNT] = {"", "", ""};
  for (size_t position = 0; row; position++) {
    const char *cell = take_cell(&row);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
      if (columns[i] == position) cells[i] = cell;
  }
  return (test_case){.name = case_name(cells[NAME_COLUMN]),
                     .rtol = read_tolerance(cells[RTOL_COLUMN], path, line),
                     .atol = read_tolerance(cells[ATOL_COLUMN], path, line)};
}

/* A line ends in LF, CR or both. */
static char *take_line(char **rest) {
  char *end = *rest + strcspn(*rest, "\r\n");
  bool is_crlf = end[0] == '\r' && end[1] == '\n';
  char *line = strsep(rest, "\r\n");
  if (is_crlf) ++*rest;
  return line;
}

static case_list read_index(const char *path) {
  case_list rows = {0};
  if (access(path, F_OK) != 0) return rows;
  size_t size, columns[COLUMN_COUNT] = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
  char *rest = read_file(path, &size);
  if (strlen(rest) != size) die("%s: it must be text in UTF-8", path);
  if (size) find_columns(take_line(&rest), columns, path);
  for (size_t line = 2; rest; line++) {
    test_case row = read_row(take_line(&rest), columns, path, line);
    if (*row.name) add_case(&rows, row);
  }
  if (rows.count) qsort(rows.at, rows.count, sizeof *rows.at, by_name);
  for (size_t i = 1; i < rows.count; i++)
    if (by_name(&rows.at[i - 1], &rows.at[i]) == 0)
      die("%s: two rows are named %s", path, rows.at[i].name);
  return rows;
}

static void add_file(case_finder *finder, const char *path) {
  const char *base = basename(path);
  test_case added = {path, case_name(base), -1, -1};
  if (finder->pattern && fnmatch(finder->pattern, added.name, 0) != 0) return;
  const char *folder = formatted("%.*s", (int)(base - path), path);
  if (!finder->indexed_folder || strcmp(folder, finder->indexed_folder) != 0) {
    finder->index = read_index(formatted("%sindex.tsv", folder));
    finder->indexed_folder = folder;
  }
  const test_case *row = finder->index.count ? bsearch(&added, finder->index.at,
                                                       finder->index.count, sizeof added, by_name)
                                             : NULL;
  if (row) added = (test_case){path, added.name, row->rtol, row->atol};
  add_case(&finder->found, added);
}

/* Links to folders are not followed, since they can form a cycle. */
static void add_folder(case_finder *finder, const char *folder) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, versionsort);
  if (count < 0) die("%s: %s", folder, strerror(errno));
  hold(free, entries);
  for (int i = 0; i < count; i++) hold(free, entries[i]);
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (name[0] == '.') continue;
    const char *path =
        formatted("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
      add_folder(finder, path);
    else if (has_suffix(name, ".pb"))
      add_file(finder, path);
  }
}

case_list find_cases(const char *const *paths, size_t path_count, const char *pattern) {
  case_finder finder = {.pattern = pattern};
  for (size_t i = 0; i < path_count; i++) {
    struct stat status;
    if (stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode))
      add_folder(&finder, paths[i]);
    else
      add_file(&finder, paths[i]);
  }
  return finder.found;
}
