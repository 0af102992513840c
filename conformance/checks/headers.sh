#!/bin/sh
# Compiles arrowdev.h as C99 and C++17, before and after other headers that declare Arrow's structs.
# Usage: headers.sh OUR_INCLUDE_FOLDER [THEIR_INCLUDE_FOLDER HEADER...]
set -eu

ours=$1
theirs=${2:-$1}
shift $(($# > 1 ? 2 : 1))

# Their headers are not system headers here, since those may redefine a macro without a warning.
compile() {
  compiler=$1
  shift
  {
    printf '#include <%s>\n' "$@"
    echo 'int32_t use(struct ArrowDeviceArrayStream* stream, arrowdev_stream* result) {
      arrowdev_options options;
      ARROWDEV_INIT(&options);
      return ARROWDEV_ABI_CHECK(NULL) + arrowdev_stream_import(stream, result, NULL);
    }'
  } | $compiler -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$ours" -I"$theirs" -
}

both_orders() {
  compiler=$1
  shift
  compile "$compiler" arrowdev.h "$@"
  compile "$compiler" "$@" arrowdev.h
}

both_orders "${CC:-cc} -x c -std=c99" "$@"
command -v "${CXX:-c++}" >/dev/null ||
  exec "$(dirname "$0")/../skip.sh" c++ "C99 passes, and there is no C++ compiler"
both_orders "${CXX:-c++} -x c++ -std=c++17" "$@"
