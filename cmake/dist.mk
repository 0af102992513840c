# The files of a release, in dist/. They need micromamba, which installs compilers for glibc 2.28.
.PHONY: dist wheel

GLIBC := 2.28
MANYLINUX := manylinux_$(subst .,_,$(GLIBC))
MACHINES := x86_64 aarch64
TOOLCHAIN := $(CURDIR)/build/toolchain
SDIST := dist/arrowdev-$(VERSION).tar.gz
# Each of these takes a machine.
dist_archive = dist/arrowdev-$(VERSION)-linux-$(1).tar.gz
dist_wheel = dist/arrowdev-$(VERSION)-cp310-abi3-$(MANYLINUX)_$(1).whl
dist_cc = $(TOOLCHAIN)/bin/$(1)-conda-linux-gnu-gcc
dist_sysroot = $(TOOLCHAIN)/$(1)-conda-linux-gnu/sysroot

dist: $(SDIST) $(foreach machine,$(MACHINES),$(call dist_archive,$(machine)) $(call dist_wheel,$(machine)))
wheel: $(call dist_wheel,$(shell uname -m))

# These compilers would write their own folder into each binary's search path, so that is taken out.
$(TOOLCHAIN)/ready:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge python=3.11 pip \
	  gcc_impl_linux-64=14 gcc_impl_linux-aarch64=14 sysroot_linux-64=$(GLIBC) sysroot_linux-aarch64=$(GLIBC) \
	  opencl-headers libvulkan-headers
	$(@D)/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore auditwheel==6.8.2 hatchling==1.33.0
	sed -i 's|-rpath $(@D)/lib||g' $(@D)/lib/gcc/*/*/specs
	touch $@

$(SDIST): $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null)) $(TOOLCHAIN)/ready
	$(TOOLCHAIN)/bin/hatchling build --target sdist

# The binaries are built from the sdist, which shows that it is complete. auditwheel names the oldest
# platform that the wheel suits, which must not be newer than its tag.
$(call dist_archive,%) $(call dist_wheel,%): $(SDIST)
	rm -rf build/dist/$* && mkdir -p build/dist/$*
	tar -xf $< -C build/dist/$* --strip-components=1 --touch
	cd build/dist/$* && unset ARROWDEV_LIBRARY MAKEFLAGS && \
	  export CC=$(call dist_cc,$*) C_INCLUDE_PATH=$(TOOLCHAIN)/include TAGS='$(BACKEND_TAGS)' \
	    GOARCH=$(if $(filter aarch64,$*),arm64,amd64) _PYTHON_HOST_PLATFORM=$(MANYLINUX)_$* && \
	  make --silent install DESTDIR= PREFIX=arrowdev-$(VERSION) && $(TOOLCHAIN)/bin/hatchling build --target wheel --directory $(CURDIR)/dist
	tar -czf $(call dist_archive,$*) --owner=0 --group=0 --sort=name -C build/dist/$* arrowdev-$(VERSION)
	oldest=$$($(TOOLCHAIN)/bin/auditwheel show --json $(call dist_wheel,$*) | grep -oP '"overall_tag": "\Kmanylinux\w+') && \
	  printf '%s\n' $$oldest $(MANYLINUX)_$* | sort --version-sort --check
