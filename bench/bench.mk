# make bench takes BENCH_FLAGS; see bench/run.py --help.

.PHONY: bench check-bench

NANOARROW_SOURCES = $(addprefix $(NANOARROW_INCLUDE)/nanoarrow/common/,array.c schema.c utils.c)
BENCH_PROGRAMS := build/bench-native build/bench-load build/bench-host build/bench-arrowgo

# The peer is compiled as its own release build is.
build/bench-native: $(wildcard bench/native/*) $(LIBRARY)
	$(MAKE) $(NANOARROW_INCLUDE)/nanoarrow/nanoarrow_config.h
	$(CC) $(CLIENT_CFLAGS) -O3 -DNDEBUG -isystem $(NANOARROW_INCLUDE) -o $@ \
	  $(filter %.c,$^) $(NANOARROW_SOURCES) $(CLIENT_LIBS)

build/bench-load: bench/load.c $(LIBRARY)
	$(CC) $(CLIENT_CFLAGS) -o $@ $< -ldl

build/bench-host: bench/host.c $(LIBRARY)
	$(CC) $(CLIENT_CFLAGS) -o $@ $< $(CLIENT_LIBS)

build/bench-arrowgo: bench/arrowgo/main.go go.mod
	$(GO) build -o $@ ./bench/arrowgo

build/cargo/release/bench-iceoryx2: bench/iceoryx2/Cargo.toml bench/iceoryx2/src/main.rs
	cargo build --quiet --release --manifest-path $< --target-dir build/cargo

bench: $(BENCH_PROGRAMS) build/bench-gpu $(VENV_READY) python-module \
		$(if $(shell command -v cargo),build/cargo/release/bench-iceoryx2)
	PYTHONPATH=$(CURDIR)/python ARROWDEV_LIBRARY=$(abspath $(LIBRARY)) \
	  $(VENV_PYTHON) bench/run.py $(BENCH_FLAGS)

# Shows only that the programs run.
check-bench: $(BENCH_PROGRAMS) $(VENV_READY) python-module
	PYTHONPATH=$(CURDIR)/python ARROWDEV_LIBRARY=$(abspath $(LIBRARY)) \
	  $(VENV_PYTHON) bench/run.py --parts c --rounds 1 --seconds 0.02 > /dev/null
