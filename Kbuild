# SPDX-License-Identifier: GPL-2.0

# The module is every C file of these folders, and of those that arch/*/Kbuild adds.
folders := kmod kmod/lib kmod/lib/*
-include $(src)/arch/$(SRCARCH)/Kbuild

# Said here, once, and not among the errors of every file. Cleaning reads no configuration.
ifdef CONFIG_MODULES
ifneq ($(arch-supported),y)
$(error pmu_ext runs on x86-64 and little-endian arm64 only, and this kernel is built for another architecture)
endif
ifndef CONFIG_PERF_EVENTS
$(error pmu_ext needs a kernel with CONFIG_PERF_EVENTS)
endif
ifdef CONFIG_PREEMPT_RT
$(error pmu_ext does not run on PREEMPT_RT, where a hard interrupt may not release a page)
endif
endif

obj-m := pmu_ext.o
pmu_ext-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(folders:%=$(src)/%/*.c))))

ccflags-y += -I$(src) -I$(src)/arch/$(SRCARCH) -I$(obj)
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
# Before 5.18 the kernel is written in C89.
ccflags-y += -std=gnu11 -Wno-declaration-after-statement
# Windows run on the interrupt stack. Sanitizers pad every frame.
ccflags-y += $(if $(CONFIG_KASAN)$(CONFIG_UBSAN),,-Wframe-larger-than=1024)

# What this kernel has is found out by compiling, since distributions backport.
quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/kmod/compat/probe.sh $(KERNELRELEASE) $< \
		  $(CC) $(c_flags) $(call cc-option,-ftrack-macro-expansion=0) >$@

targets += kmod/compat/probed.h
$(obj)/kmod/compat/probed.h: $(src)/kmod/compat/probes.c $(src)/kmod/compat/probe.sh FORCE
	$(call if_changed_dep,probe)
$(addprefix $(obj)/,$(pmu_ext-y)): | $(obj)/kmod/compat/probed.h
