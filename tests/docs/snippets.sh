# Sourced: runs the examples of the README that $readme names, in the current folder.

block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/d;p}" "$readme"; }

# check_c_example PROGRAM FLAG...: it must print what its comments say.
check_c_example() {
  block c | cc -x c -std=c11 -Wall -Wextra -Werror - -o "$@"
  diff <("$1") <(block c | grep -oP '/\* \K.*(?= \*/$)')
}

check_transcript() {
  diff <(block console | sed -n 's/^\$ //p' | bash -e) <(block console | grep -v '^\$ ')
}
