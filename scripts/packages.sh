# Sourced by the other scripts: the Debian packages that each job needs, and how to get them.

BUILD_PACKAGES=(gcc libc6-dev make cmake pkg-config protobuf-c-compiler libprotobuf-c-dev
  libsleef-dev zlib1g-dev libcjson-dev libopenblas0)
TEST_PACKAGES=(libcriterion-dev graphviz)

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Installs those of the named packages that are missing. Without apt it only lists them.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's versions of these Debian packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

cores() { getconf _NPROCESSORS_ONLN; }
