#!/usr/bin/env bash
# Builds the kernels in this folder with nvcc, runs them on the GPU, checks their results against
# eager PyTorch's recorded ones, and times them. Strain wrote this folder, and is not needed.
#
#   ./check.sh [--build-only | --sanitize] [--no-timing] [CASE...]
#
# --sanitize runs compute-sanitizer's memcheck, racecheck, synccheck and initcheck. ARCH (default
# native), NVCC and PYTHON choose the tools. If that Python's PyTorch sees the GPU, eager is timed
# too. Exit status: 0 all agree, 1 a case fails, 2 bad usage, 3 no nvcc or no GPU.
set -euo pipefail
cd "$(dirname "$0")"
nvcc=${NVCC:-nvcc} arch=${ARCH:-native} python=${PYTHON:-python3}
mode=check flags=() cases=()
for word in "$@"; do
  case $word in
  --build-only | --sanitize) mode=${word#--} ;;
  --no-timing) flags+=("$word") ;;
  *) [ -f "cases/$word/plan.txt" ] && cases+=("$word") || {
    echo "check.sh: '$word' is neither a flag nor a folder in cases/" >&2
    exit 2
  } ;;
  esac
done

need() {
  command -v "$1" >/dev/null && return
  echo "check.sh: $1 is not on PATH; it is part of the CUDA Toolkit" >&2
  exit 3
}

need "$nvcc"
build=build/$arch
if [ ! -x "$build/checker" ] || [ -n "$(find cases checker units -name '*.c*' -newer "$build/checker")" ]; then
  mkdir -p "$build"
  rm -f "$build"/unit*.cu.o # Of an earlier, larger export.
  # No contraction of a*b + c, as in the target cuda. 177 and 550 warn of unused names.
  find . -path './units/*.cu' -print0 -o -path './checker/*.cpp' -print0 |
    xargs -0 -P "$(nproc)" -I{} sh -c 'source=$1 build=$2; shift 2
      "$@" -c "$source" -o "$build/$(basename "$source").o"' sh {} "$build" \
      "$nvcc" -std=c++17 -O2 -lineinfo --fmad=false "-arch=$arch" -diag-suppress=177,550 || exit 1
  "$nvcc" "-arch=$arch" "$build"/*.o -o "$build/checker"
fi

case $mode in
check)
  if [ ${#flags[@]} -eq 0 ]; then
    "$python" -B checker/time_eager.py "${cases[@]}" >build/eager.txt 2>build/eager.log ||
      echo "check.sh: eager is not timed; build/eager.log says why" >&2
  fi
  exec "$build/checker" "${flags[@]}" "${cases[@]}"
  ;;
sanitize)
  need compute-sanitizer
  for tool in memcheck racecheck synccheck initcheck; do
    echo "== $tool"
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$build/checker" --no-timing --bare "${cases[@]}"
  done
  ;;
esac
