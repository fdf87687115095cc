/*
 * A core file, as the kernel or gcore writes it. All that it says is untrusted. What is cut,
 * damaged or missing is noted as a flaw, and the rest is used.
 */
#pragma once

#include "arch/ptrace.h"
#include "host/host.h"

struct core_thread {
	int32_t tid;
	struct ptrace_state state; /* its `syscall` may be one that has long returned */
};

/* A file that the process had mapped, in one piece or more. */
struct core_module {
	const char *path; /* as the kernel spells it */
	uint64_t address; /* of its first piece */
	/* After core_open_module(), there is either a file or a failure. */
	struct elf_file *elf;
	struct error *failure;
};

/* A stretch of the process's memory. */
struct core_region {
	uint64_t start;
	uint64_t end;
	uint32_t flags;		    /* PF_ */
	bool has_flags;		    /* gcore gives none for what it leaves out */
	uint64_t offset;	    /* in the core file */
	uint64_t dumped;	    /* how many of its bytes should be there */
	struct core_module *module; /* or NULL */
	uint64_t module_offset;
};

/* Set `sysroot`, which may be NULL, and zero the rest. It must not move. */
struct core {
	const char *sysroot;
	struct elf_file *elf;
	struct error *flaw; /* the first; or NULL */
	struct host host;

	int32_t pid;
	int32_t parent;
	char comm[17];
	char command[81];
	int signal;	     /* that the first thread had got, or 0 */
	uint64_t vdso;	     /* its address, or 0 */
	uint64_t main_stack; /* an address in it, or 0 */
	LIST_OF(struct core_thread) threads;
	struct table by_tid;		     /* to 1 more than the index */
	LIST_OF(struct core_region) regions; /* in order, and apart */
	LIST_OF(struct core_module *) modules;
	struct arena arena;
};

void core_deinit(struct core *core);

/* `path` may be "-", and the file may be compressed; then it is copied to a nameless file first. */
MUST_CHECK struct error *core_unpack(const char *path, struct elf_file **result);

/* Takes over `elf`, and reads its headers and notes. There is at least one thread, or an error. */
MUST_CHECK struct error *core_adopt(struct core *core, struct elf_file *elf);

/* Takes the error over, and keeps it if it is the first. */
void core_add_flaw(struct core *core, struct error *flaw);

/* The region that holds `address`, or NULL. */
struct core_region *core_find_region(const struct core *core, uint64_t address);

/* Copies out memory of the process: from the core file, or else from the file that was mapped. */
bool core_read(struct core *core, uint64_t address, void *bytes, size_t size);

/* Sets core->host. Of /proc it has only the process's maps. */
void core_host_init(struct core *core);

/* Fills in what the notes tell. The regions of files are appended, in no order. */
void core_read_notes(struct core *core);

/* The module's file, which the core owns; or NULL, and then the module has a failure. */
const struct elf_file *core_open_module(struct core *core, struct core_module *module);

bool core_region_is_code(struct core *core, const struct core_region *region);
