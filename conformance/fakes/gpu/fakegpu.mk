# The fake GPU driver, for whatever runs outside CMake. Point
# ARROWDEV_CUDA_DRIVER or ARROWDEV_ROCM_DRIVER at one of these files.
FAKEGPU_DIR ?= build/fakegpu
FAKE_CUDA := $(FAKEGPU_DIR)/libcuda.so.1
FAKE_HIP6 := $(FAKEGPU_DIR)/libamdhip64.so.6
FAKE_HIP7 := $(FAKEGPU_DIR)/libamdhip64.so.7

FAKEGPU_FILES := $(addprefix conformance/fakes/gpu/,\
	controls.c machine.c memory.c streams.c work.c fakegpu.h machine.h)
FAKEGPU_LINK = mkdir -p $(@D) && $(CC) -std=c11 -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE \
	-fno-strict-aliasing -fvisibility=hidden -fPIC -shared -pthread \
	-Wl,-Bsymbolic,-z,nodelete,-soname,$(@F) -o $@ $(filter %.c,$^)

.PHONY: fakegpu check-driver-headers
fakegpu: $(FAKE_CUDA) $(FAKE_HIP6) $(FAKE_HIP7)

$(FAKE_CUDA): conformance/fakes/gpu/face_cuda.c $(FAKEGPU_FILES)
	$(FAKEGPU_LINK)

$(FAKE_HIP6) $(FAKE_HIP7): $(FAKEGPU_DIR)/libamdhip64.so.%: conformance/fakes/gpu/face_hip.c $(FAKEGPU_FILES)
	$(FAKEGPU_LINK) -DFAKEGPU_HIP_MAJOR=$*

check-driver-headers:
	CC="$(CC)" conformance/fakes/gpu/check-headers.sh build/driver-headers
