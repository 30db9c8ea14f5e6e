# Sourced: runs the examples of the README that $readme names, in a folder that has a build/.

# block LANGUAGE [NUMBER]: all such blocks, or one.
block() {
  awk -v fence='```'"$1" -v wanted="${2:-0}" \
    '/^```/ { inside = $0 == fence && (++seen == wanted || !wanted); next } inside' "$readme"
}

# check_c_examples PROGRAM FLAG...: each must print what its comments say.
check_c_examples() {
  local number
  cp "$(dirname "$readme")/tests/stablehlo/data/cumsum.jax" build
  for number in $(seq "$(grep -c '^```c$' "$readme")"); do
    block c "$number" | cc -x c -std=c11 -Wall -Wextra -Werror - -o "$@"
    diff <("$1") <(block c "$number" | grep -oP '/\* \K.*(?= \*/$)')
  done
}

check_transcript() {
  diff <(block console | sed -n 's/^\$ //p' | bash -e 2>&1) <(block console | grep -v '^\$ ')
}
