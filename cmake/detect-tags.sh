#!/bin/sh
# Prints the build tags of the backends that this machine can compile.
has_header() {
  # shellcheck disable=SC2086 # CC and CGO_CFLAGS may hold several words.
  echo "#include <$1>" | ${CC:-cc} ${CGO_CFLAGS:-} -E -x c - >/dev/null 2>&1
}

tags="cuda rocm metal"
has_header CL/cl.h && tags="$tags opencl"
has_header vulkan/vulkan_core.h && tags="$tags vulkan"
echo "$tags"
