# SPDX-License-Identifier: GPL-2.0

# Said here, once, and not among the errors of every file. Cleaning reads no configuration.
ifdef CONFIG_MODULES
ifndef CONFIG_X86_64
$(error pmu_ext runs on x86-64 only, and this kernel is built for another architecture)
endif
ifeq ($(shell test $$(($(VERSION) * 1000 + $(PATCHLEVEL))) -ge 6001 && echo y),)
$(error pmu_ext needs Linux 6.1 or later, and this is $(VERSION).$(PATCHLEVEL))
endif
ifndef CONFIG_PERF_EVENTS
$(error pmu_ext needs a kernel with CONFIG_PERF_EVENTS)
endif
ifdef CONFIG_PREEMPT_RT
$(error pmu_ext does not run on PREEMPT_RT, where a hard interrupt may not release a page)
endif
endif

obj-m := pmu_ext.o

pmu_ext-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard \
	$(addprefix $(src)/,kmod/*.c kmod/lib/*.c kmod/lib/*/*.c arch/x86/*.c arch/x86/lib/*/*.c))))

ccflags-y := -I$(src) -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
# Windows run on the interrupt stack. Sanitizers pad every frame.
ccflags-y += $(if $(CONFIG_KASAN)$(CONFIG_UBSAN),,-Wframe-larger-than=1024)
