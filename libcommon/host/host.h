/*
 * The one door to the machine on which the targets run, or ran. The live host answers from the
 * kernel or from a tape, and others from a core file or from what perf has saved.
 */
#pragma once

#include <stdio.h>
#include <time.h>

#include "base/buffer.h"
#include "elf/file.h"
#include "host/tape.h"
#include "observation/observation.h"
#include "stream/lifecycle.h"

struct id_list {
	int32_t *items;
	size_t count;
	size_t capacity;
};

void id_list_deinit(struct id_list *list);
bool id_list_has(const struct id_list *list, int32_t id);

/* Appends the positive numbers that `text` lists. */
void id_list_parse(struct id_list *list, char *text);

/* What is known of a file without opening it. All zero if there is none. */
struct file_facts {
	int64_t links;
	int64_t modified; /* since the epoch */
};

/* Where a process would write its perf map, and whose that must be. */
struct perf_map_location {
	int folder;	   /* an O_PATH descriptor of its /tmp, which the caller closes; or -1 */
	int32_t inner_pid; /* as the process knows itself */
	int64_t user;
	int64_t start;	  /* of the process, since the epoch; an older map is another's */
	int64_t end;	  /* and so is a newer one, unless this is 0 */
	bool is_complete; /* the process has been recorded already, so the file is read only once */
	bool is_timed;	  /* a jitdump file's times are on the clock of the observations */
};

/* Whatever is not known is zero. */
struct process_details {
	int32_t parent;
	int64_t start; /* since the epoch */
	char *command; /* malloc'd */
};

/* What a recording tells of code outside the kernel's image. Either may be NULL. */
struct kernel_place {
	const char *module;
	const char *function;
};

struct host {
	const char *name; /* or NULL */
	const struct arch *arch;
	int64_t epoch_offset; /* what makes the time of an observation one since the epoch */

	/* Opens the very file that `tid` has, or had, mapped. An error's remedy is a clause. */
	struct error *(*open_mapped_file)(struct host *host, int32_t tid,
					  const struct observed_mapping *mapping,
					  struct elf_file **result);
	/* Whether a symbolizer will find that file by its name. */
	bool (*is_reachable)(struct host *host, const struct elf_file *elf);

	/* The rest may be NULL. */

	/* Why kernel frames would lack names, unless that is a hidden /proc/kallsyms. */
	const char *kernel_names_advice;
	/* The text of /proc/kallsyms, which the caller closes; or NULL. */
	FILE *(*open_kernel_symbols)(struct host *host);
	/* A number that changes when the kernel loads or unloads a module. */
	uint64_t (*identify_kernel_modules)(struct host *host);
	struct kernel_place (*locate_kernel_code)(struct host *host, uint64_t address);
	struct perf_map_location (*locate_perf_map)(struct host *host, int32_t pid, int32_t tid);
	/* An O_PATH descriptor of what `path` names for a thread, or -1. The caller closes it. */
	int (*open_path)(struct host *host, int32_t tid, const char *path);

	/* As memory_source.read. */
	size_t (*read_memory)(struct host *host, int32_t pid, const struct iovec *local,
			      const struct iovec *remote, size_t count);

	/* Keeps a copy of the file for a symbolizer, if it is gone or may well go. */
	void (*save_file)(const struct elf_file *elf);

	/* Only a machine that has /proc has the rest, and procfs.h needs the first four. */

	int64_t (*read_clock)(struct host *host, clockid_t clock);
	/* Replaces the contents of `text`, which may hold `path`. Sets errno on failure. */
	bool (*read_file)(struct host *host, const char *path, struct buffer *text);
	/* Appends the names in a folder that are positive numbers. */
	void (*list_folder)(struct host *host, const char *path, struct id_list *ids);
	struct file_facts (*examine_file)(struct host *host, const char *path);
	/* An address just above a thread's stack, or 0. */
	uint64_t (*find_stack_top)(struct host *host, int32_t tid);
	/* Whether there are descriptors enough to open files before a sample needs them. */
	bool (*has_spare_descriptors)(struct host *host);
	/* Fills in `details`, unless the process has gone or is no longer called `comm`. */
	void (*describe_process)(struct host *host, int32_t pid, const char *comm,
				 struct process_details *details);
	/* A descriptor through which the process's status outlasts it, for the caller to close. */
	int (*open_process)(struct host *host, int32_t pid);
	/* How a process has ended, if that can still be known. `descriptor` may be -1. */
	struct process_status (*read_exit_status)(struct host *host, int32_t pid, int descriptor);
	/* The path of a cgroup, valid until the next call; or NULL. */
	const char *(*find_cgroup)(struct host *host, uint64_t id);
	/* Lets the model forget threads whose exit it was not told of. */
	bool (*thread_exists)(struct host *host, int32_t tid);

	int32_t own_pid;   /* the recorder's */
	int64_t tick;	   /* of the scheduler */
	struct tape *tape; /* or NULL. Sources put their own questions to the kernel on it. */
};

/* The time of observations. */
static inline int64_t host_now(struct host *host)
{
	return host->read_clock(host, CLOCK_MONOTONIC);
}
