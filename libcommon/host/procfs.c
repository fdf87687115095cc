#include "host/procfs.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "observation/mapping.h"
#include "stream/secrets.h"

enum { MAX_COMMAND_SIZE = 4096, PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40 };

/* The fields of `stat`, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_START_TIME = 22,
	STAT_CODE_END = 27,
	STAT_STACK_START = 28,
	STAT_PROCESSOR = 39,
	STAT_REAL_TIME_PRIORITY = 40,
	STAT_EXIT_STATUS = 52,
};

void id_list_deinit(struct id_list *list)
{
	free(list->items);
	*list = (struct id_list){ 0 };
}

bool id_list_has(const struct id_list *list, int32_t id)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == id)
			return true;
	return false;
}

void id_list_parse(struct id_list *list, char *text)
{
	for (int32_t id; (id = (int32_t)strtol(text, &text, 10)) > 0;)
		*PUSH(list) = id;
}

bool procfs_read(struct host *host, struct buffer *text, const char *format, ...)
{
	va_list arguments;

	text->size = 0;
	va_start(arguments, format);
	buffer_vprintf(text, format, arguments);
	va_end(arguments);
	return host->read_file(host, buffer_text(text), text);
}

void procfs_list_processes(struct host *host, struct id_list *pids)
{
	pids->count = 0;
	host->list_folder(host, "/proc", pids);
}

void procfs_list_threads(struct host *host, int32_t pid, struct id_list *tids)
{
	AUTO_FREE char *path = text_format("/proc/%d/task", pid);

	tids->count = 0;
	host->list_folder(host, path, tids);
}

static int64_t time_of_ticks(uint64_t ticks)
{
	int64_t tick = SECOND / sysconf(_SC_CLK_TCK);

	return (int64_t)MIN(ticks, (uint64_t)(MAX_TIME / tick)) * tick;
}

static struct task_status parse_numbers(char *text)
{
	uint64_t fields[STAT_EXIT_STATUS + 1] = { 0 };

	for (size_t i = STAT_PARENT; i < COUNT_OF(fields); i++)
		fields[i] = strtoull(text, &text, 10);

	return (struct task_status){
		.parent = (int32_t)fields[STAT_PARENT],
		.is_fresh_fork = fields[STAT_FLAGS] & PF_FORKNOEXEC,
		.is_exiting = fields[STAT_FLAGS] & PF_EXITING,
		.is_real_time = fields[STAT_REAL_TIME_PRIORITY],
		.cpu = fields[STAT_PROCESSOR],
		.faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
		.start = time_of_ticks(fields[STAT_START_TIME]),
		.user_time = time_of_ticks(fields[STAT_USER_TIME]),
		.system_time = time_of_ticks(fields[STAT_SYSTEM_TIME]),
		.children_time = time_of_ticks(fields[STAT_CHILDREN_USER_TIME] +
					       fields[STAT_CHILDREN_SYSTEM_TIME]),
		.exit_status = (int)fields[STAT_EXIT_STATUS],
		.image = fields[STAT_STACK_START] ?
				 hash_number(fields[STAT_STACK_START], fields[STAT_CODE_END]) :
				 0,
	};
}

bool procfs_read_status(struct host *host, int32_t pid, int32_t tid, struct task_status *status)
{
	SCOPED(buffer) text = { 0 };

	if (!procfs_read(host, &text, "/proc/%d/task/%d/stat", pid, tid))
		return false;

	/* The name may hold anything, parentheses too, but nothing after it does. */
	const char *before = strchr(buffer_text(&text), '(');
	char *after = before ? strrchr(before, ')') : NULL;
	if (!after || strlen(after) < strlen(") S 1"))
		return false;

	size_t length = (size_t)(after - before - 1);
	*status = parse_numbers(after + 3);
	status->state = after[2];
	status->has_ended = status->state == 'Z' || status->state == 'X';
	status->is_leader = tid == pid;
	memcpy(status->comm, before + 1, MIN(length, sizeof(status->comm) - 1));
	return true;
}

int64_t procfs_read_column(struct host *host, int32_t id, const char *name, int column)
{
	SCOPED(buffer) text = { 0 };
	AUTO_FREE char *heading = text_format("\n%s:", name);
	int64_t number = -1;

	procfs_read(host, &text, "/proc/%d/status", id);

	char *rest = strstr(buffer_text(&text), heading);
	if (rest)
		for (rest += strlen(heading); column-- >= 0 && *rest == '\t';)
			number = strtoll(rest + 1, &rest, 10);
	return number;
}

int32_t procfs_inner_tid(struct host *host, int32_t tid)
{
	int64_t inner = procfs_read_column(host, tid, "NSpid", LAST_COLUMN);

	return inner > 0 ? (int32_t)inner : tid;
}

char *procfs_read_command(struct host *host, int32_t pid)
{
	SCOPED(buffer) words = { 0 };
	SCOPED(buffer) line = { 0 };

	procfs_read(host, &words, "/proc/%d/cmdline", pid);
	for (struct cursor rest = cursor_over(buffer_text(&words), words.size + 1);
	     cursor_left(&rest) && line.size < MAX_COMMAND_SIZE;) {
		const char *word = cursor_string(&rest);

		if (*word)
			secrets_add_argument(&line, word);
	}
	return line.size ? text_format("%.*s", MAX_COMMAND_SIZE, buffer_text(&line)) : NULL;
}

int64_t procfs_clock_offset(struct host *host, int32_t pid)
{
	SCOPED(buffer) text = { 0 };

	procfs_read(host, &text, "/proc/%d/timens_offsets", pid);

	char *rest = strstr(buffer_text(&text), "monotonic");
	if (!rest)
		return 0;

	int64_t seconds = strtoll(rest + strlen("monotonic"), &rest, 10);
	int64_t most = MAX_TIME / 2 / SECOND;

	return seconds > -most && seconds < most ?
		       seconds * SECOND + strtoll(rest, NULL, 10) % SECOND :
		       0;
}

static bool is_live(struct host *host, int32_t pid, int32_t tid)
{
	struct task_status status;

	return procfs_read_status(host, pid, tid, &status) && !status.has_ended;
}

int32_t procfs_live_thread(struct host *host, int32_t pid)
{
	SCOPED(id_list) tids = { 0 };

	if (is_live(host, pid, pid))
		return pid;
	procfs_list_threads(host, pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (is_live(host, pid, tids.items[i]))
			return tids.items[i];
	return 0;
}

void procfs_keep_live(struct host *host, struct id_list *pids)
{
	size_t kept = 0;

	for (size_t i = 0; i < pids->count; i++)
		if (procfs_live_thread(host, pids->items[i]))
			pids->items[kept++] = pids->items[i];
	pids->count = kept;
}

int procfs_open_process(int32_t pid)
{
	enum { PIDFD_OPEN = 434 }; /* on every processor; older headers lack it */

	return (int)syscall(PIDFD_OPEN, pid, 0);
}

bool procfs_is_in_first_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc;
	struct stat status;

	return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == first_namespace;
}

enum thread_state procfs_observe_thread(struct host *host, int32_t pid, int32_t tid, int64_t time,
					struct queue *queue)
{
	struct task_status status;

	if (!procfs_read_status(host, pid, tid, &status))
		return STATE_UNKNOWN;
	queue_push(queue, observation_of_name(OBSERVED_COMM, time, pid, tid, status.comm));
	if (status.has_ended)
		return STATE_UNKNOWN;
	return status.state == 'R' ? STATE_RUNNING : STATE_BLOCKED;
}

bool procfs_read_clock(struct host *host, int32_t pid, struct observed_process_clock *clock)
{
	struct task_status status;

	if (!procfs_read_status(host, pid, pid, &status))
		return false;
	*clock = (struct observed_process_clock){ host->read_clock(host, clock_of_process(pid)),
						  status.children_time, host->tick };
	return clock->own;
}

void procfs_push_clock(struct host *host, int32_t pid, const struct observed_process_clock *clock,
		       struct queue *queue)
{
	struct observation *observation =
		observation_create(OBSERVED_PROCESS_CLOCK, host_now(host), pid, pid);

	observation->process_clock = *clock;
	queue_push(queue, observation);
}

/* Reads a number, and the one character that must follow it. */
static uint64_t read_number(struct cursor *line, int base, char separator)
{
	char *end = NULL;
	uint64_t number = cursor_left(line) ? strtoull((const char *)line->next, &end, base) : 0;

	if (end)
		cursor_bytes(line, (uint64_t)(end - (const char *)line->next));
	if (cursor_u8(line) != (uint8_t)separator)
		cursor_fail(line);
	return number;
}

bool procfs_parse_mapping(const char *line, struct observed_mapping *mapping)
{
	struct cursor fields = cursor_over(line, strlen(line));
	uint64_t start = read_number(&fields, 16, '-');
	uint64_t end = read_number(&fields, 16, ' ');
	const uint8_t *permissions = cursor_bytes(&fields, strlen("r-xp "));
	uint64_t file_offset = read_number(&fields, 16, ' ');
	unsigned major = (unsigned)read_number(&fields, 16, ':');
	unsigned minor = (unsigned)read_number(&fields, 16, ' ');
	uint64_t inode = read_number(&fields, 10, ' ');
	const char *rest = (const char *)fields.next;

	*mapping = (struct observed_mapping){
		.start = start,
		.size = end - start,
		.file_offset = file_offset,
		.path = rest + strspn(rest, " "),
		.device = makedev(major, minor),
		.inode = inode,
	};
	return !fields.failed && start < end && permissions[2] == 'x';
}

void procfs_push_mapping(int32_t pid, int32_t tid, int64_t time,
			 const struct observed_mapping *mapping,
			 const struct observed_mapping *previous, struct queue *queue)
{
	if (!mapping_has_file(mapping) && mapping->path[0] != '[' && previous->inode &&
	    mapping_has_file(previous) && previous->start + previous->size == mapping->start) {
		struct observed_mapping original = *previous;

		original.start = mapping->start;
		original.size = mapping->size;
		original.file_offset += previous->size;
		queue_push(queue, observation_of_mapping(time, pid, tid, &original));
	}
	queue_push(queue, observation_of_mapping(time, pid, tid, mapping));
}

void procfs_observe_mappings(struct host *host, int32_t pid, int64_t time, struct queue *queue)
{
	SCOPED(buffer) text = { 0 };
	/* A leader that has ended before its threads shows no mappings. */
	int32_t tid = procfs_live_thread(host, pid);

	if (!procfs_read(host, &text, "/proc/%d/task/%d/maps", pid, tid))
		return;
	struct observed_mapping mapping = { 0 };

	for (char *rest = buffer_text(&text); rest;) {
		struct observed_mapping previous = mapping;

		if (procfs_parse_mapping(strsep(&rest, "\n"), &mapping))
			procfs_push_mapping(pid, tid, time, &mapping, &previous, queue);
	}
}
