#!/bin/sh
# Go's linker runs this in place of the C linker or ar, which ARROWDEV_TOOL names. It removes the
# constructor that would start the Go runtime at load time, and lets export/start.c reach the
# runtime's entry point and its table of signals.
set -eu

# shellcheck disable=SC2086 # CC and ARROWDEV_TOOL may hold several words.
for argument; do
  case $argument in
  go.o | */go.o)
    entry=_rt0_${GOARCH}_linux_lib
    "${OBJCOPY:-$($CC -print-prog-name=objcopy)}" --remove-section=.init_array \
      --redefine-sym "$entry=arrowdev_runtime_entry" --globalize-symbol=arrowdev_runtime_entry \
      --redefine-sym runtime.sigtable=arrowdev_runtime_signals --globalize-symbol=arrowdev_runtime_signals \
      "$argument"
    ;;
  esac
done
exec $ARROWDEV_TOOL "$@"
