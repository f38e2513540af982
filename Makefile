# SPDX-License-Identifier: GPL-2.0
# The commands of the project. Kbuild describes the module, user/Makefile pmu-user.

KDIR ?= /lib/modules/$(shell uname -r)/build

ifeq ($(ARCH) $(filter x86_64-%,$(MAKE_HOST)),arm64 $(MAKE_HOST))
export CROSS_COMPILE ?= aarch64-linux-gnu-
endif

MAKEFLAGS += --no-print-directory
SETUP     := selftests/setup/packages
VERSION   := $(shell sed -n 's/.*define PMU_EXT_VERSION.*"\(.*\)"/\1/p' uapi/pmu_ext.h)
RELEASE    = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$(KDIR)/include/generated/utsrelease.h")
MODULE     = $(DESTDIR)/lib/modules/$(RELEASE)/updates/pmu_ext.ko
DKMS       = $(DESTDIR)/usr/src/pmu-ext-$(VERSION)
DEPMOD     = $(if $(DESTDIR),,depmod $(RELEASE))

# Why install and uninstall pass over the module, if they do.
NO_MODULE := $(shell \
	if [ "$(origin KDIR)" = file ] && [ ! -e "$(KDIR)/Makefile" ]; then \
		echo "there are no kernel headers in $(KDIR)"; \
	elif [ -z "$(DESTDIR)" ] && [ "$$(id -u)" != 0 ]; then echo "that takes root"; fi)

define HELP
make [KDIR=headers]    pmu_ext.ko and user/pmu-user
make install           both, under DESTDIR and PREFIX; also uninstall
make static            user/build/static/pmu-user, one file for any container
make dist              the source tarball, in user/build/dist
make deb, make rpm     pmu-ext-dkms and pmu-user packages, in user/build/deb or rpm
make compile_commands.json
make clean

ARCH=arm64 [CROSS_COMPILE=prefix] builds any of these for arm64. On another machine,
KDIR must name arm64 headers, and pmu-user and its packages go below user/build/arm64.

These install the Debian packages that they need, and load the module in QEMU only:
make demo              record a real program and check its branches; also with ARCH=arm64
make check             the quick native tests; TESTS=names for some
make test              every selftest; TESTS=names for some, KERNEL=name for one kernel
make test-all          also the long tests, and every kernel, perf and library version
make test-debug        make test and the long stress tests, under KASAN and lockdep
make test-install      install, upgrade and remove the packages in a guest; with ARCH=arm64,
                       build and load in one
make lint              every linter; FILES=names for some files
make bench             the benchmarks
make setup             only install the packages
endef

all: module user

help:
	@:$(info $(HELP))

kernel-headers:
	@test -e "$(KDIR)/Makefile" || { \
		echo "No kernel headers in $(KDIR)."; \
		echo "Install linux-headers-$(if $(CROSS_COMPILE),$(ARCH),$$(uname -r)), or name them with KDIR=."; \
		echo "'make -C user' and 'make demo' work without."; exit 2; } >&2
	@[ "$(ARCH)" != arm64 ] || grep -qw CONFIG_ARM64 "$(KDIR)/include/generated/autoconf.h" || { \
		echo "The kernel headers in $(KDIR) are not arm64's; name others with KDIR=."; \
		echo "'make -C user ARCH=arm64' works without."; exit 2; } >&2

# Debian's headers ask for BTF, which the module can do without where pahole is missing.
module: kernel-headers
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" \
		$(if $(shell command -v pahole),,CONFIG_DEBUG_INFO_BTF_MODULES=) modules

user:
	$(MAKE) -C user

static:
	$(MAKE) -C user static

install uninstall: %: %-user $(if $(NO_MODULE),,%-module)
	@$(if $(NO_MODULE),echo "The module was not $@ed: $(NO_MODULE)." >&2)

# Relative paths begin here, and not in user/.
install-user uninstall-user: %-user:
	$(MAKE) -C user $* FROM="$(CURDIR)"

install-module: module
	install -D -m 644 pmu_ext.ko "$(MODULE)"
	$(DEPMOD)

uninstall-module: kernel-headers
	$(RM) "$(MODULE)"
	$(DEPMOD)

install-dkms:
	install -d "$(DKMS)"
	find Kbuild arch kmod uapi -type f ! -name '.*' ! -name '*.o' ! -name probed.h \
		! -name dkms.conf -exec cp --parents -t "$(DKMS)" {} +
	sed 's/#MODULE_VERSION#/$(VERSION)/' kmod/dkms.conf >"$(DKMS)/dkms.conf"

dist:
	@user/packaging/build $@ $(VERSION)

deb rpm: dist
	@$(SETUP) build $@ $(if $(CROSS_COMPILE),cross)
	@user/packaging/build $@ $(VERSION)

setup:
	@$(SETUP) build guest test

demo:
	@$(SETUP) build guest $(ARCH)
	@selftests/demo

check:
	@$(SETUP) build test
	@selftests/run --quick $(TESTS)

test: setup
	@selftests/run $(KERNEL:%=--kernel %) $(TESTS)

test-all: setup
	@$(SETUP) deb rpm all
	@selftests/run --all $(KERNEL:%=--kernel %) $(TESTS)

test-debug: setup
	@$(SETUP) debug
	@selftests/setup/kernel debug >/dev/null
	@PMU_EXT_STRESS=$${PMU_EXT_STRESS:-long} selftests/run --kernel debug --patience 100 \
		$(or $(TESTS),selftests/cli/debug_kernel.sh abi cli unit)

test-install: setup
	@$(SETUP) deb
	@selftests/run selftests/cli/$(if $(filter arm64,$(ARCH)),arm64/native_build,install).sh

lint:
	@$(SETUP) build guest lint
	@selftests/lint $(FILES)

bench: setup
	@$(SETUP) bench
	@selftests/bench/run

compile_commands.json:
	@$(MAKE) -C selftests $(realpath .)/$@

# Not kbuild's own clean, which needs the headers.
clean:
	$(MAKE) -C user clean
	$(MAKE) -C selftests clean
	find kmod arch \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' -o -name probed.h \) -delete
	$(RM) -r pmu_ext.ko pmu_ext.o pmu_ext.mod* .*.cmd .module-common.o Module.symvers \
		modules.order compile_commands.json

.PHONY: all help kernel-headers module user static install install-user install-module \
	install-dkms uninstall uninstall-user uninstall-module dist deb rpm setup demo check test \
	test-all test-debug test-install lint bench compile_commands.json clean
