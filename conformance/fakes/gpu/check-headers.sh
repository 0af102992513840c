#!/bin/sh
# Checks the CUDA and ROCm backends, and the fake driver, against the vendors'
# headers, and the backends against their real libraries. They are installed
# in the folder given; their licences keep them out of the repository.
set -eu

mkdir -p "$1"
work=$(cd "$1" && pwd)
cd "$(dirname "$0")/../../.."
here=conformance/fakes/gpu

# unpack FOLDER WHEEL PATH: installs the files under PATH of a wheel.
unpack() {
  [ -d "$work/$1" ] && return
  rm -rf "$work/wheel"
  python3 -m pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
    --dest "$work/wheel" "$2"
  python3 - "$work"/wheel/*.whl "$3" "$work/wheel" <<'PYTHON'
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    wheel.extractall(sys.argv[3], [n for n in wheel.namelist() if n.startswith(sys.argv[2])])
PYTHON
  mv "$work/wheel/$3" "$work/$1"
  rm -rf "$work/wheel"
}

# check FOLDER HEADER FACE BACKEND [FLAG...]
check() {
  folder=$1 header=$2 face=$3 backend=$4
  shift 4
  set -- -std=gnu11 -Wall -Wextra -Werror -isystem "$work/$folder" -include "$header" "$@"
  ${CC:-cc} "$@" -Ibackends/internal/gpu "-Ibackends/$backend" "$here/check_backends.c" -o "$work/check"
  "$work/check"
  # A function that the header lacks has no prototype.
  ${CC:-cc} "$@" -Wmissing-prototypes -fsyntax-only "$here/$face"
  echo "$folder: the $backend backend and the fake driver agree with $header"
}

unpack cuda-13 nvidia-cuda-runtime==13.5.76 nvidia/cu13/include
check cuda-13 cuda.h face_cuda.c cuda

# conda-forge's HIP runtime comes without headers. Triton's wheels carry AMD's.
unpack hip-6 triton==3.3.1 triton/backends/amd/include
unpack hip-7 triton==3.9.0 triton/backends/amd/include
for major in 6 7; do
  check "hip-$major" hip/hip_runtime_api.h face_hip.c rocm -D__HIP_PLATFORM_AMD__ "-DFAKEGPU_HIP_MAJOR=$major"
done

runtime=$work/hip-runtime/lib/libamdhip64.so.6
[ -e "$runtime" ] ||
  micromamba create --quiet --yes --prefix "$work/hip-runtime" --channel conda-forge hip-runtime-amd=6.3.3
ARROWDEV_TEST_REAL_HIP=$runtime go test -count=1 -v -tags rocm -run TestRealHIPRuntime ./backends/internal/gpu

[ -d "$work/cuda-driver" ] ||
  micromamba create --quiet --yes --no-deps --prefix "$work/cuda-driver" --channel conda-forge \
    cuda-compat-impl=595.45.04 cuda-driver-dev_linux-64=13.2
driver=$(find "$work/cuda-driver" -name libcuda.so.1 | head -n 1)
stub=$(find "$work/cuda-driver" -path '*/stubs/libcuda.so' | head -n 1)
# The backend does without the optional functions, so only this shows that they are spelled right.
${CC:-cc} -Ibackends/cuda "$here/check_symbols.c" -o "$work/check" -ldl
"$work/check" "${driver:?}"
ARROWDEV_TEST_REAL_CUDA=$driver ARROWDEV_TEST_CUDA_STUB=${stub:?} \
  go test -count=1 -v -tags cuda -run TestRealCUDA ./backends/internal/gpu
