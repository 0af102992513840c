# shellcheck shell=sh
# Functions that build and run client.c in $work, which holds a copy of this folder.

quietly() {
  "$@" >log 2>&1 || { cat log && false; }
}

build_and_run() {
  project=$1
  shift
  rm -rf out
  quietly cmake -S "$project" -B out "$@"
  quietly cmake --build out
  out/shared_client
  out/static_client
}

use_prefix() {
  mv "$1" moved
  build_and_run find_package -DCMAKE_PREFIX_PATH="$work/moved"

  export PKG_CONFIG_PATH="$work/moved/lib/pkgconfig"
  # shellcheck disable=SC2046 # The flags are several words.
  ${CC:-cc} client.c -o client $(pkg-config --cflags --libs arrowdev)
  LD_LIBRARY_PATH=moved/lib ./client
  rm moved/lib/libarrowdev.so*
  # shellcheck disable=SC2046
  ${CC:-cc} client.c -o client $(pkg-config --static --cflags --libs arrowdev)
  ./client
  rm -r moved
}
