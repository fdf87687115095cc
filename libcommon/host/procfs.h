/*
 * What /proc says of processes. They come and go while it is read, so a failure is routine: it
 * shows as false or as an empty result, with errno set.
 */
#pragma once

#include "host/host.h"
#include "observation/queue.h"

/* What a task's `stat` file says. */
struct task_status {
	char comm[64];
	char state; /* as ps(1) shows it */
	int32_t parent;
	bool is_fresh_fork; /* it has not called exec since it was forked */
	bool is_exiting;
	bool has_ended; /* it is a zombie, or is being reaped */
	bool is_leader;
	bool is_real_time;
	size_t cpu;	 /* that it has last run on */
	uint64_t faults; /* of pages */
	int64_t start;	 /* since the machine booted */
	int64_t user_time;
	int64_t system_time;
	int64_t children_time; /* CPU time of the children that its process has reaped */
	uint64_t image;	       /* changes with exec; 0 if it has no memory, or that is off limits */
	int exit_status;       /* of a zombie, as wait(2) would give it */
};

/* Replaces the contents of `text` with those of the file whose path `format` spells. */
bool procfs_read(struct host *host, struct buffer *text, const char *format, ...) PRINTF_LIKE(3);

/* These replace the contents of the list. */
void procfs_list_processes(struct host *host, struct id_list *pids);
void procfs_list_threads(struct host *host, int32_t pid, struct id_list *tids);

bool procfs_read_status(struct host *host, int32_t pid, int32_t tid, struct task_status *status);

enum { LAST_COLUMN = 64 };

/* A number from the line of /proc/ID/status with that name, such as "Uid"; -1 if there is none. */
int64_t procfs_read_column(struct host *host, int32_t id, const char *name, int column);

static inline int64_t procfs_read_field(struct host *host, int32_t id, const char *name)
{
	return procfs_read_column(host, id, name, 0);
}

/* The id that the thread has in its own pid namespace; `tid` if that cannot be read. */
int32_t procfs_inner_tid(struct host *host, int32_t tid);

/* The process's arguments, joined by spaces, for the caller to free; or NULL. */
char *procfs_read_command(struct host *host, int32_t pid);

/* How far the time namespace of the process has its CLOCK_MONOTONIC ahead of the kernel's. */
int64_t procfs_clock_offset(struct host *host, int32_t pid);

/* A thread of the process that has not ended, its leader if possible; 0 if there is none. */
int32_t procfs_live_thread(struct host *host, int32_t pid);

/* Removes the processes that have no such thread. */
void procfs_keep_live(struct host *host, struct id_list *pids);

/* pidfd_open(2). */
int procfs_open_process(int32_t pid);

/* Whether the recorder's ids of threads are those that the kernel uses itself. */
bool procfs_is_in_first_pid_namespace(void);

/* Pushes the thread's name, as a COMM at `time`. Returns its state: unknown if it has ended. */
enum thread_state procfs_observe_thread(struct host *host, int32_t pid, int32_t tid, int64_t time,
					struct queue *queue);

/* Reads the CPU time of a process and of its children. Returns false if it has gone. */
bool procfs_read_clock(struct host *host, int32_t pid, struct observed_process_clock *clock);

/* Pushes that as a PROCESS_CLOCK of the present. */
void procfs_push_clock(struct host *host, int32_t pid, const struct observed_process_clock *clock,
		       struct queue *queue);

/* Pushes a MAPPING at `time` for each executable one of the process. */
void procfs_observe_mappings(struct host *host, int32_t pid, int64_t time, struct queue *queue);

/*
 * Pushes a MAPPING. If it is anonymous and directly follows `previous`, which is of a file, it may
 * be a copy of that file's next part; so that is pushed first, for the model to compare.
 */
void procfs_push_mapping(int32_t pid, int32_t tid, int64_t time,
			 const struct observed_mapping *mapping,
			 const struct observed_mapping *previous, struct queue *queue);

/* Parses a line of `maps`, to which the path then points. False unless it is executable memory. */
bool procfs_parse_mapping(const char *line, struct observed_mapping *mapping);
