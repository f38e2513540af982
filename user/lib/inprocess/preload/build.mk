# SPDX-License-Identifier: GPL-2.0
# The library that the in-process recorder preloads, embedded in pmu-user.

PRELOAD     := user/lib/inprocess/preload
PRELOAD_OWN := $(patsubst $(ROOT)/%.c,$(O)/%.o,$(wildcard $(ROOT)/$(PRELOAD)/*.c))
# pmu-user links these very objects too.
PRELOAD_SHARED := $(patsubst $(ROOT)/%.c,$(O)/%.o,$(PORTABLE_SRCS)) $(addprefix $(O)/user/, \
	lib/inprocess/environment.o lib/inprocess/program.o lib/perfdata/proc_maps.o \
	arch/$(USER_ARCH)/inprocess.o)

# It runs inside any program, so it takes none of the instrumentation that CFLAGS may ask for.
$(PRELOAD_OWN) $(PRELOAD_SHARED): override CFLAGS += -fPIC -fvisibility=hidden -fdata-sections \
	-fno-lto -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS \
	-U_TIME_BITS -fasynchronous-unwind-tables
# The C library's headers promise more of the arguments than its functions demand.
$(PRELOAD_OWN): override CFLAGS += -fno-delete-null-pointer-checks
$(O)/$(PRELOAD)/string.o: override CFLAGS += -ffreestanding -fno-builtin

$(O)/preload.so: $(PRELOAD_OWN) $(PRELOAD_SHARED)
	$(CC) -shared -nostdlib -Wl,--gc-sections,--build-id,-Bsymbolic,--strip-debug \
		-Wl,-z,now,-z,noexecstack,--hash-style=gnu -o $@ $^ -lgcc

$(O)/$(PRELOAD)/image.o: $(ROOT)/$(PRELOAD)/image.S $(O)/preload.so
	CCACHE_DISABLE=1 $(CC) -DIMAGE='"$(O)/preload.so"' -c -o $@ $<

$(PROGRAM): $(O)/$(PRELOAD)/image.o

-include $(PRELOAD_OWN:.o=.d)
