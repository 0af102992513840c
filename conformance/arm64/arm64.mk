# The arm64 files of a release, on an emulated machine with a real kernel and glibc 2.28. They need
# qemu-system-aarch64, cpio, micromamba, and Debian 12's package sources.
.PHONY: test-arm64 test-arm64-full arm64-root arm64-tests

ARM64 := build/arm64
ARM64_CC := $(call dist_cc,aarch64)
ARM64_ROOT := $(CURDIR)/$(ARM64)/root
ARM64_PIP := $(TOOLCHAIN)/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore \
  --platform $(MANYLINUX)_aarch64 --platform manylinux2014_aarch64 --only-binary :all: --upgrade
DEBIAN_FILE := conformance/arm64/debian-file.sh $(ARM64)/apt
KERNEL_PACKAGE_4 := linux-image-cloud-arm64
KERNEL_PACKAGE_16 := linux-image-6.12-arm64-16k

# $(call boot,KiB in a page,steps,more folders)
boot = conformance/arm64/boot.sh $(ARM64)/kernel-$(1) '$(1) $(2)' $(ARM64_ROOT) $(3)

# These take minutes each under emulation.
ARM64_LONG := thousand_writers|4_gib|arena_soak\.|with_new_workers|steady_state

test-arm64: arm64-root $(ARM64)/kernel-4
	timeout 20m $(call boot,4,readme demo shared:$(or $(ONLY),^(arena_|host_fork|message_):$(ARM64_LONG)))

PAGES ?= 4 16
# The case of a thousand forks runs alone, since it would starve another past its timeouts. The
# steady-state case is left out: its stops under ptrace take as long as the period of the health check
# that causes them, so it makes almost no progress.
STEPS ?= readme shared:.:thousand_writers|steady_state shared:thousand_writers static:.:steady_state python
ARM64_PYTHON_TESTS := channel children endings growth lifetimes messages open_channel processes readers

test-arm64-full: $(PAGES:%=test-arm64-full-%)
test-arm64-full-%: arm64-root arm64-tests $(ARM64)/kernel-% $(ARM64)/python/ready
	$(call boot,$*,$(STEPS),$(ARM64)/python $(ARM64)/tests)

.PRECIOUS: $(ARM64)/kernel-%
$(ARM64)/kernel-%:
	@mkdir -p $(@D)
	$(DEBIAN_FILE) $(KERNEL_PACKAGE_$*) './boot/vmlinuz-*' > $@

$(ARM64)/busybox:
	@mkdir -p $(@D)
	$(DEBIAN_FILE) busybox-static '*/bin/busybox' > $@

arm64-root: $(call dist_archive,aarch64) $(ARM64)/busybox build/readme.c $(CMAKE_READY)
	rm -rf $(ARM64_ROOT) && mkdir -p $(addprefix $(ARM64_ROOT)/,bin prefix suite/fakegpu suite/fakemetal suite/shared)
	tar -xf $< -C $(ARM64_ROOT)/prefix --strip-components=1
	env cmake -S conformance -B $(ARM64)/suite --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_SYSTEM_NAME=Linux \
	  -DCMAKE_C_COMPILER=$(ARM64_CC) -DCMAKE_CXX_COMPILER=NOTFOUND -DCMAKE_PREFIX_PATH=$(ARM64_ROOT)/prefix \
	  -DARROWDEV_VARIANTS='shared static' -DARROWDEV_PYTHON=OFF -DCMAKE_C_FLAGS='-O2 -DDEADLINE=30*PATIENCE'
	env cmake --build $(ARM64)/suite --parallel $(JOBS) -- --no-print-directory --quiet
	cd $(ARM64)/suite && cp --parents conformance-shared conformance-static demo fake*/lib*.so* $(ARM64_ROOT)/suite
	$(ARM64_CC) build/readme.c -o $(ARM64_ROOT)/suite/readme -I$(ARM64_ROOT)/prefix/include -L$(ARM64_ROOT)/prefix/lib -larrowdev
	if [ -d ../shared/arrow-gold ]; then cp -RL --no-preserve=mode ../shared/arrow-gold $(ARM64_ROOT)/suite/shared; fi
	cp -a $(call dist_sysroot,aarch64)/lib64 conformance/arm64/init $(ARM64_ROOT)
	install $(ARM64)/busybox $(ARM64_ROOT)/bin
	ln -s lib64 $(ARM64_ROOT)/lib
	ln -s ../prefix/bin/arrowdev $(ARM64_ROOT)/suite

$(ARM64)/python/ready: requirements-dev.txt $(TOOLCHAIN)/ready
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D)/python --platform linux-aarch64 --channel conda-forge python=3.11
	$(ARM64_PIP) --target $(@D)/python/lib/python3.11/site-packages --constraint $< numpy pyarrow pytest
	touch $@

# The installed wheel, and the tests of the channel.
arm64-tests: $(call dist_wheel,aarch64)
	rm -rf $(ARM64)/tests
	$(ARM64_PIP) --no-index --target $(ARM64)/tests/python/lib/python3.11/site-packages $<
	install -D -m 644 -t $(ARM64)/tests/tests/python/tests $(addprefix python/tests/,$(addsuffix .py,conftest support usage $(ARM64_PYTHON_TESTS:%=test_%)))
	cp pyproject.toml $(ARM64)/tests/tests
