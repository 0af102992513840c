# The GPU benchmark. It loads the drivers when it runs, so it needs no SDK but OpenCL's header.
BENCH_GPU_SOURCES := $(filter-out $(if $(filter opencl,$(TAGS)),,%/opencl.c),$(wildcard bench/gpu/*.c))

build/bench/gpu_kernels.inc: bench/gpu/kernels.ptx
	@mkdir -p $(@D)
	sed 's/.*/"&\\n"/' $< > $@

build/bench-gpu: $(BENCH_GPU_SOURCES) bench/gpu/gpu.h build/bench/gpu_kernels.inc \
		backends/cuda/cuda_api.h backends/rocm/hip_api.h conformance/fakes/gpu/fakegpu.h $(LIBRARY)
	$(CC) $(CLIENT_CFLAGS) -Ibuild/bench $(if $(filter opencl,$(TAGS)),-DHAVE_OPENCL) \
	  -o $@ $(BENCH_GPU_SOURCES) $(CLIENT_LIBS) -ldl

# One round on OpenCL, which must give all ten lines, and one on each fake driver, which must
# give none.
.PHONY: check-bench-gpu
check-bench-gpu: build/bench-gpu fakegpu
	build/bench-gpu opencl --rounds 1 > build/bench/gpu-opencl.json
	$(PYTHON) -c 'import json, sys; sys.exit(len(list(map(json.loads, sys.stdin))) != 10)' \
	  < build/bench/gpu-opencl.json
	ARROWDEV_CUDA_DRIVER=$(abspath $(FAKE_CUDA)) build/bench-gpu cuda:1 --rounds 1 \
	  > build/bench/gpu-fake.json
	ARROWDEV_ROCM_DRIVER=$(abspath $(FAKE_HIP7)) build/bench-gpu rocm:1 --rounds 1 \
	  >> build/bench/gpu-fake.json
	test ! -s build/bench/gpu-fake.json
