# Sourced by ./strain, tests/run and the other entry points. Installs environment.yml into a
# per-user cache and builds CMake targets. All its messages go to standard error.
# shellcheck shell=bash

source "$(dirname "${BASH_SOURCE[0]}")/conda.sh"
STRAIN_BUILD=${STRAIN_BUILD:-$STRAIN_ROOT/build}

# Named after its packages, so that checkouts with different pins share one cache.
name_for() { grep '^ *- ' "$STRAIN_ROOT/$1" | sha256sum | cut -c1-12; }
STRAIN_ENV=$(realpath -m "$STRAIN_CACHE/env-$(name_for environment.yml)")
export STRAIN_TEST_TOOLS
STRAIN_TEST_TOOLS=$STRAIN_CACHE/test-tools-$(name_for tests/environment.yml)

# require_environment FILE PREFIX
require_environment() {
  local packages
  mapfile -t packages < <(sed -n '/^dependencies:/,$s/^ *- //p' "$STRAIN_ROOT/$1")
  require_packages "$2" "${packages[@]}"
}

# Runs a command with the environment's tools first on PATH.
in_environment() {
  PATH=$STRAIN_ENV/bin:$PATH CCACHE_DIR=$STRAIN_CACHE/ccache CCACHE_BASEDIR=$STRAIN_ROOT \
    CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=time_macros CCACHE_MAXSIZE=2G "$@"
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
