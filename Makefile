# SPDX-License-Identifier: GPL-2.0
# The commands of the project. Kbuild describes the module, user/Makefile pmu-user.

KDIR   ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local

MAKEFLAGS += --no-print-directory
SETUP     := selftests/setup/packages
RELEASE    = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$(KDIR)/include/generated/utsrelease.h")
MODULE     = $(DESTDIR)/lib/modules/$(RELEASE)/updates/pmu_ext.ko
HEADERS    = $(DESTDIR)$(PREFIX)/include/pmu_ext
DEPMOD     = $(if $(DESTDIR),,depmod $(RELEASE))

define HELP
make [KDIR=headers]    pmu_ext.ko and user/pmu-user
make install           both, under DESTDIR and PREFIX; also uninstall
make static            user/build/static/pmu-user, one file for any container
make deb               pmu-ext-dkms and pmu-user packages, in user/build/deb
make compile_commands.json
make clean

These install the Debian packages that they need, and load the module in QEMU only:
make demo              record a real program and check its branches
make check             the quick native tests; TESTS=names for some
make test              every selftest; TESTS=names for some, KERNEL=name for one kernel
make test-all          also the long tests, and every kernel, perf and library version
make test-debug        make test and the long stress tests, under KASAN and lockdep
make test-install      install and remove the packages in a guest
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
		echo "Install linux-headers-$$(uname -r), or name them with KDIR=."; \
		echo "'make -C user' and 'make demo' work without."; exit 2; } >&2

# Debian's headers ask for BTF, which the module can do without where pahole is missing.
module: kernel-headers
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" \
		$(if $(shell command -v pahole),,CONFIG_DEBUG_INFO_BTF_MODULES=) modules

user:
	$(MAKE) -C user

static:
	$(MAKE) -C user static

install: all
	$(MAKE) -C user install PREFIX="$(PREFIX)"
	install -D -m 644 -t "$(HEADERS)" uapi/*.h
	install -D -m 644 pmu_ext.ko "$(MODULE)"
	$(DEPMOD)

uninstall: kernel-headers
	$(MAKE) -C user uninstall PREFIX="$(PREFIX)"
	$(RM) -r "$(HEADERS)"
	$(RM) "$(MODULE)"
	$(DEPMOD)

deb:
	@$(SETUP) build deb
	$(MAKE) -C user
	@user/debian/build user/build/deb

setup:
	@$(SETUP) build guest test

demo:
	@$(SETUP) build guest
	@selftests/demo

check:
	@$(SETUP) build test
	@selftests/run --quick $(TESTS)

test: setup
	@selftests/run $(KERNEL:%=--kernel %) $(TESTS)

test-all: setup
	@selftests/run --all $(KERNEL:%=--kernel %) $(TESTS)

test-debug: setup
	@$(SETUP) debug
	@selftests/setup/kernel debug >/dev/null
	@PMU_EXT_STRESS=$${PMU_EXT_STRESS:-long} selftests/run --kernel debug --patience 100 \
		$(or $(TESTS),selftests/cli/debug_kernel.sh abi cli unit)

test-install: setup
	@selftests/run selftests/cli/install.sh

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

.PHONY: all help kernel-headers module user static install uninstall deb setup demo test \
	test-all test-debug test-install check lint bench compile_commands.json clean
