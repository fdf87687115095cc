# The names of system calls come from the kernel's headers, as lines like `[0] = "read",`.
SYSCALL_NAMES := $(BUILD)/obj/syscall_names.inc
SYSCALL_USERS := $(BUILD)/obj/cmd/prof-record/sources/syscalls_x86_64.o \
	$(BUILD)/tidy/cmd/prof-record/sources/syscalls_x86_64.c.ok

$(SYSCALL_NAMES): | $(BUILD)/obj/prerequisites
	$(COMPILE) -E -dM -include asm/unistd.h -x c /dev/null | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' | LC_ALL=C sort >$@

$(SYSCALL_USERS): $(SYSCALL_NAMES)
$(SYSCALL_USERS): OWN_CPPFLAGS += -I$(BUILD)/obj
