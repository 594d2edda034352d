# Sourced by ./strain, tests/run and the other entry points. Installs environment.yml into a
# per-user cache and builds CMake targets. All its messages go to standard error.
# shellcheck shell=bash

STRAIN_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
STRAIN_CACHE=${STRAIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/strain}
STRAIN_BUILD=${STRAIN_BUILD:-$STRAIN_ROOT/build}

# Named after its packages, so that checkouts with different pins share one cache.
name_for() { grep '^ *- ' "$STRAIN_ROOT/$1" | sha256sum | cut -c1-12; }
STRAIN_ENV=$STRAIN_CACHE/env-$(name_for environment.yml)
export STRAIN_TEST_TOOLS
STRAIN_TEST_TOOLS=$STRAIN_CACHE/test-tools-$(name_for tests/environment.yml)

say() { printf 'strain: %s\n' "$*" >&2; }

broken() {
  say "$@"
  exit 3
}

# py-rattler is the conda project's own client, and the one that pip can install without root.
install_with_rattler() {
  local client=$STRAIN_CACHE/rattler
  python3 -m pip --version >/dev/null 2>&1 || return 1
  [ -d "$client/rattler" ] || python3 -m pip install --quiet --target "$client" 'py-rattler>=0.15,<1' ||
    return 1
  PYTHONPATH=$client python3 "$STRAIN_ROOT/scripts/install_with_rattler.py" "$@"
}

# install_environment FILE PREFIX
install_environment() {
  local client packages
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^ *- //p' "$STRAIN_ROOT/$1")
  say "installing the packages of $1 into $2 (once)"
  rm -rf "$2" # An interrupted install leaves a folder that the clients refuse.
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    "$client" create --yes --quiet --prefix "$2" --override-channels \
      --channel conda-forge "${packages[@]}" ||
      broken "$client could not install $1; its message is above"
    return
  done
  install_with_rattler "$STRAIN_ROOT/$1" "$2" ||
    broken "no conda client could be used. Install micromamba, mamba or conda, or Python 3.9+" \
      "with pip (Debian and Ubuntu: apt install python3-pip), then run this again"
}

# require_environment FILE PREFIX
require_environment() {
  if [ ! -e "$2/.installed" ]; then
    [ "$(uname -sm)" = "Linux x86_64" ] || broken "Strain needs Linux on x86-64, not $(uname -sm)"
    mkdir -p "$STRAIN_CACHE" || broken "cannot create $STRAIN_CACHE; set STRAIN_CACHE to a folder"
    (
      flock 9
      [ -e "$2/.installed" ] || { install_environment "$@" && touch "$2/.installed"; }
    ) 9>"$STRAIN_CACHE/install.lock" >&2 || exit 3
  fi
}

# Runs a command with the environment's tools first on PATH.
in_environment() {
  PATH=$STRAIN_ENV/bin:$PATH CCACHE_DIR=$STRAIN_CACHE/ccache CCACHE_BASEDIR=$STRAIN_ROOT \
    CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=2G "$@"
}

configure_if_stale() {
  local wanted="$STRAIN_ENV $STRAIN_ROOT"
  [ "$(cat "$STRAIN_BUILD/.configured" 2>/dev/null)" = "$wanted" ] && return
  say "configuring in $STRAIN_BUILD"
  if ! in_environment cmake --fresh -S "$STRAIN_ROOT" -B "$STRAIN_BUILD" -G Ninja \
    -DCMAKE_CXX_COMPILER="$STRAIN_ENV/bin/clang++" -DCMAKE_C_COMPILER="$STRAIN_ENV/bin/clang" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_LINKER_TYPE=LLD \
    -DCMAKE_PREFIX_PATH="$STRAIN_ENV" -DSTRAIN_PYTHON="$STRAIN_ENV/bin/python" \
    -DSTRAIN_WERROR=ON >"$STRAIN_BUILD/configure.log" 2>&1; then
    cat "$STRAIN_BUILD/configure.log"
    broken "CMake could not configure the build"
  fi
  printf '%s\n' "$wanted" >"$STRAIN_BUILD/.configured"
}

# build TARGET...: brings CMake targets up to date, and is silent when they already are.
build() {
  require_environment environment.yml "$STRAIN_ENV"
  mkdir -p "$STRAIN_BUILD" || broken "cannot create $STRAIN_BUILD; set STRAIN_BUILD to a folder"
  (
    flock 9
    configure_if_stale
    case $(in_environment ninja -C "$STRAIN_BUILD" -n "$@" 2>&1) in
    *"no work to do"*) ;;
    *) in_environment ninja -C "$STRAIN_BUILD" -j "${STRAIN_BUILD_JOBS:-$(nproc)}" "$@" ||
      broken "the build failed" ;;
    esac
  ) 9>"$STRAIN_BUILD/.lock" >&2 || exit 3
}
