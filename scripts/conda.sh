# Installs packages from conda-forge, without root. All its messages go to standard error.
# shellcheck shell=bash

STRAIN_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
STRAIN_CACHE=${STRAIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/strain}
OLDEST_GLIBC=2.34

say() { printf 'strain: %s\n' "$*" >&2; }

broken() {
  say "$@"
  exit 3
}

require_platform() {
  local glibc
  [ "$(uname -sm)" = "Linux x86_64" ] || broken "Strain needs Linux on x86-64, not $(uname -sm)"
  glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null) ||
    broken "Strain needs glibc $OLDEST_GLIBC or later, and this system has another C library"
  printf '%s\n' "$OLDEST_GLIBC" "${glibc#glibc }" | sort --check=quiet --version-sort ||
    broken "Strain needs glibc $OLDEST_GLIBC or later (Ubuntu 22.04, Debian 12, RHEL 9)," \
      "and this system has ${glibc#glibc }"
}

# py-rattler is the conda project's own client, and the one that pip can install without root.
install_with_rattler() {
  local python=${STRAIN_PYTHON:-python3} client=$STRAIN_CACHE/rattler
  local path=$client${PYTHONPATH:+:$PYTHONPATH}
  PYTHONPATH=$path "$python" -c 'import rattler' 2>/dev/null ||
    "$python" -m pip install --quiet --upgrade --target "$client" 'py-rattler>=0.15,<1' || return 1
  PYTHONPATH=$path "$python" "$STRAIN_ROOT/scripts/install_with_rattler.py" "$@"
}

# install_packages PREFIX PACKAGE...
install_packages() {
  local client log
  say "installing $2 and $(($# - 2)) more packages into $1 (once)"
  rm -rf "$1" # An interrupted install leaves a folder that the clients refuse.
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    # With --quiet, micromamba would not say why it failed.
    log=$("$client" create --yes --override-channels --channel conda-forge --prefix "$@" 2>&1) && return
    tail -n 25 <<<"$log"
    broken "$client could not install them; its message is above"
  done
  install_with_rattler "$@" ||
    broken "they could not be installed. Without a message above, no conda client could be used:" \
      "install micromamba, mamba or conda, or Python 3.9+ with pip (apt install python3-pip)"
}

# require_packages PREFIX PACKAGE...
require_packages() {
  [ -e "$1/.installed" ] && return
  require_platform
  mkdir -p "$STRAIN_CACHE" || broken "cannot create $STRAIN_CACHE; set STRAIN_CACHE to a folder"
  (
    flock 9
    [ -e "$1/.installed" ] || { install_packages "$@" && touch "$1/.installed"; }
  ) 9>"$STRAIN_CACHE/install.lock" >&2 || exit 3
}
