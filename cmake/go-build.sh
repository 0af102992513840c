#!/bin/sh
# Builds one product for both make and CMake: go-build.sh shared|static|command|notices DIRECTORY TAGS
set -eu

kind=$1
mkdir -p "$2"
directory=$(cd "$2" && pwd)
# arrow-go's other JSON library would add a quarter to the size, and so to the time that loading takes.
tags="$3 arrow_json_stdlib"
cd "$(dirname "$0")/.."

major=$(sed -n 's/^#define ARROWDEV_ABI_MAJOR //p' include/arrowdev.h)
minor=$(sed -n 's/^#define ARROWDEV_ABI_MINOR //p' include/arrowdev.h)

# Go leaves a header beside its output, and a running program may have the old library mapped.
scratch=$(mktemp -d "$directory/go.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

export CGO_ENABLED=1
build() {
  "${GO:-go}" build -trimpath -buildvcs=false -tags "$tags" "$@"
}

# Go would otherwise preempt a long call with a signal, which aborts the process if the host has
# taken that thread's alternate signal stack away.
library_flags="-w -X runtime.godebugDefault=asyncpreemptoff=1"

# The libraries start their runtime at the first call. See defer-runtime.sh.
CC=$("${GO:-go}" env CC)
GOARCH=$("${GO:-go}" env GOARCH)
export CC GOARCH ARROWDEV_TOOL
if [ "$("${GO:-go}" env GOOS)" = linux ]; then
  case $kind in
  shared) ARROWDEV_TOOL=$CC library_flags="$library_flags -extld '\"$PWD/cmake/defer-runtime.sh\"'" ;;
  static) ARROWDEV_TOOL=$($CC -print-prog-name=ar) library_flags="$library_flags -extar '$PWD/cmake/defer-runtime.sh'" ;;
  esac
fi

case $kind in
shared)
  # A forked child copies the first segment, which on arm64 holds the code unless it is kept separate.
  linker="-Wl,-z,separate-code,-soname,libarrowdev.so.$major,--version-script=$PWD/export/arrowdev.map"
  build -buildmode=c-shared -ldflags "$library_flags -extldflags '\"$linker\"'" -o "$scratch/libarrowdev.so" ./export
  mv "$scratch/libarrowdev.so" "$directory/libarrowdev.so.$major.$minor"
  ln -sf "libarrowdev.so.$major.$minor" "$directory/libarrowdev.so.$major"
  ln -sf "libarrowdev.so.$major" "$directory/libarrowdev.so"
  ;;
static)
  build -buildmode=c-archive -ldflags "$library_flags" -o "$scratch/libarrowdev.a" ./export
  mv "$scratch/libarrowdev.a" "$directory"
  ;;
command)
  # A position-independent executable is made of the same compiled packages as the library.
  build -buildmode=pie -ldflags -w -o "$scratch/arrowdev" ./cmd/arrowdev
  mv "$scratch/arrowdev" "$directory"
  ;;
notices)
  cmake/notices.sh "$tags" >"$scratch/THIRD_PARTY_NOTICES"
  mv "$scratch/THIRD_PARTY_NOTICES" "$directory"
  ;;
esac
