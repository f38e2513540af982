# SPDX-License-Identifier: GPL-2.0
# The libraries that pmu-user can do without. Each is left out if a program that uses the
# newest thing that we need of it does not link, or if it is named in WITHOUT.

OPTIONAL := zydis capstone libipt opencsd libmnl

zydis-header   := Zydis/Zydis.h
zydis-probe    := !ZydisDecoderDecodeFull(0, 0, 0, 0, 0)
zydis-link     := -lZydis
zydis-sources  := user/lib/isa/x86.c
zydis-loss     := Zydis 4: no validate of x86 code

capstone-header  := capstone/capstone.h
capstone-probe   := cs_regs_access(0, 0, 0, 0, 0, 0)
capstone-link    := -lcapstone
capstone-sources := user/lib/isa/arm64.c
capstone-loss    := Capstone 4: no validate of arm64 code

libipt-header  := intel-pt.h
libipt-probe   := pt_insn_event(0, 0, 0)
libipt-link    := -lipt
libipt-sources := user/lib/trace/pt_%.c user/lib/selfcheck/pt_%.c
libipt-loss    := libipt 2: no decoding of Intel PT

opencsd-header  := opencsd/c_api/opencsd_c_api.h
opencsd-probe   := !ocsd_create_dcd_tree(0, sizeof(ocsd_ete_cfg))
opencsd-link    := -lopencsd_c_api $(if $(filter -static,$(LDFLAGS)),-lopencsd -lstdc++)
opencsd-sources := user/lib/trace/etm_%.c
opencsd-loss    := OpenCSD 1: no decoding of CoreSight

libmnl-header  := libmnl/libmnl.h
libmnl-probe   := !mnl_socket_open(0)
libmnl-link    := -lmnl
libmnl-loss    := libmnl: status cannot ask a loaded module for its state

links = $(shell echo 'int main(void) { return $($(1)-probe); }' | \
	$(CC) $(CPPFLAGS) $(CFLAGS) -w -include $($(1)-header) -x c - -x none -o /dev/null \
	$(LDFLAGS) $($(1)-link) 2>/dev/null && echo y)

ifneq ($(filter-out $(OPTIONAL),$(WITHOUT)),)
$(error WITHOUT takes any of: $(OPTIONAL))
endif

BUILT_IN := $(foreach name,$(filter-out $(WITHOUT),$(OPTIONAL)),$(if $(call links,$(name)),$(name)))
LEFT_OUT := $(filter-out $(BUILT_IN),$(OPTIONAL))
