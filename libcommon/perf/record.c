#include "perf/record.h"

#include <string.h>
#include <sys/sysmacros.h>

/* Newer than the headers of some systems that we build on. */
enum {
	SAMPLE_CGROUP = 1 << 21,
	SAMPLE_WEIGHT_STRUCT = 1 << 24,
	FORMAT_LOST = 1 << 4,
	CONTEXT_USER_DEFERRED = -640,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_SWITCH_OUT_PREEMPT = 1 << 14,
};

enum {
	BUILD_ID_FIELD_SIZE = 20,
	BRANCH_ENTRY_WORDS = 3,
	IDENTITY_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static struct cursor read_words(struct cursor *bytes, uint64_t count, uint64_t words_each)
{
	return cursor_slice(bytes, count > UINT16_MAX ? UINT64_MAX :
							count * words_each * sizeof(uint64_t));
}

/* The next word if the layout has `field`, and otherwise `absent`. */
static uint64_t read_field(struct cursor *bytes, uint64_t fields, uint64_t field, uint64_t absent)
{
	return fields & field ? cursor_u64(bytes) : absent;
}

/* The fields that begin a sample. Some of them end any other record, in the same order. */
static void read_identity(struct cursor *bytes, uint64_t fields, struct perf_record *record)
{
	record->ip = read_field(bytes, fields, PERF_SAMPLE_IP, 0);
	uint64_t ids = read_field(bytes, fields, PERF_SAMPLE_TID, UINT64_MAX);

	record->pid = (int32_t)ids;
	record->tid = (int32_t)(ids >> 32);
	record->time = (int64_t)(read_field(bytes, fields, PERF_SAMPLE_TIME, 0) & MAX_TIME);
	read_field(bytes, fields, PERF_SAMPLE_ADDR, 0);
	record->event_id = read_field(bytes, fields, PERF_SAMPLE_ID, record->event_id);
	read_field(bytes, fields, PERF_SAMPLE_STREAM_ID, 0);
	record->cpu = (uint32_t)read_field(bytes, fields, PERF_SAMPLE_CPU, 0);
	record->period = read_field(bytes, fields, PERF_SAMPLE_PERIOD, 0);
}

bool perf_record_parse(struct cursor bytes, const struct perf_layout *layout,
		       struct perf_record *record)
{
	uint64_t fields = layout->sample_type;

	record->type = cursor_u32(&bytes);
	record->misc = cursor_u16(&bytes);
	record->event_id = 0;
	cursor_u16(&bytes); /* the size */
	if (record->type == PERF_RECORD_SAMPLE) {
		record->event_id = read_field(&bytes, fields, PERF_SAMPLE_IDENTIFIER, 0);
		read_identity(&bytes, fields, record);
		record->body = cursor_slice(&bytes, cursor_left(&bytes));
	} else {
		fields &= layout->sample_id_all ? IDENTITY_FIELDS : 0;
		record->body = cursor_slice(&bytes, cursor_left(&bytes) -
							    count_bits(fields) * sizeof(fields));
		read_identity(&bytes, fields, record);
		record->event_id =
			read_field(&bytes, fields, PERF_SAMPLE_IDENTIFIER, record->event_id);
	}
	return !bytes.failed;
}

static void skip_counters(struct cursor *body, uint64_t format)
{
	uint64_t count = read_field(body, format, PERF_FORMAT_GROUP, 1);
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	read_words(body, count_bits(format & times), 1);
	read_words(body, count, 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

/* A call stack of the processor's takes the place of the callers that frame pointers gave. */
static void read_branches(struct cursor *body, uint64_t type, struct perf_sample *sample)
{
	struct observed_sample *seen = &sample->seen;
	uint64_t count = cursor_u64(body);

	read_field(body, type, BRANCH_HW_INDEX, 0);
	struct cursor calls = read_words(body, count, BRANCH_ENTRY_WORDS);

	read_words(body, count, count_bits(type & BRANCH_COUNTERS));
	if (!(type & PERF_SAMPLE_BRANCH_CALL_STACK) || !cursor_left(&calls))
		return;
	seen->flags |= OBSERVED_CALL_SITES;
	seen->user_depth = MIN(seen->user_depth, 1);
	while (cursor_left(&calls)) {
		uint64_t from = cursor_u64(&calls);
		uint64_t to = cursor_u64(&calls);

		cursor_u64(&calls); /* the flags */
		if (!seen->user_depth)
			sample->chain[seen->kernel_depth + seen->user_depth++] = to;
		sample->chain[seen->kernel_depth + seen->user_depth++] = from;
	}
}

/* Numbers near the top of the address space say whose the following addresses are. */
void perf_sample_read_chain(struct perf_sample *sample, struct cursor *body)
{
	struct observed_sample *seen = &sample->seen;
	struct cursor chain = read_words(body, cursor_u64(body), 1);
	uint64_t context = (uint64_t)PERF_CONTEXT_USER;

	seen->kernel_depth = seen->user_depth = 0;
	while (cursor_left(&chain)) {
		uint64_t address = cursor_u64(&chain);
		size_t depth = seen->kernel_depth + seen->user_depth;

		if (context == (uint64_t)CONTEXT_USER_DEFERRED) {
			seen->deferred_cookie = address;
		} else if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
		} else if (context == (uint64_t)PERF_CONTEXT_USER) {
			sample->chain[depth] = address;
			seen->user_depth++;
		} else if (context == (uint64_t)PERF_CONTEXT_KERNEL && !seen->user_depth) {
			sample->chain[depth] = address;
			seen->kernel_depth++;
		}
	}
}

/* The chain lacks the running function if there is none, or if it leaves that mode out. */
static void add_running_function(const struct perf_record *record, struct perf_sample *sample)
{
	struct observed_sample *seen = &sample->seen;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (!record->ip || seen->kernel_depth)
		return;
	if (mode == PERF_RECORD_MISC_KERNEL) {
		memmove(sample->chain + 1, sample->chain, seen->user_depth * sizeof(uint64_t));
		sample->chain[seen->kernel_depth++] = record->ip;
	} else if (mode == PERF_RECORD_MISC_USER && !seen->user_depth) {
		sample->chain[seen->user_depth++] = record->ip;
	}
}

/* The field always has its full size, and ends by saying how much of it the kernel could fill. */
static struct stack_copy read_stack(struct cursor *body, uint64_t sp)
{
	uint64_t size = cursor_u64(body);
	struct cursor field = cursor_slice(body, size);
	struct cursor filled = cursor_slice(&field, size ? cursor_u64(body) : 0);

	return (struct stack_copy){ sp, filled.next, cursor_left(&filled) };
}

static uint64_t read_cgroup(struct cursor *body, const struct perf_layout *layout)
{
	uint64_t fields = layout->sample_type;
	uint64_t words = PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
			 PERF_SAMPLE_TRANSACTION;

	read_words(body, count_bits(fields & words), 1);
	if (read_field(body, fields, PERF_SAMPLE_REGS_INTR, 0))
		read_words(body, count_bits(layout->sample_regs_intr), 1);
	read_field(body, fields, PERF_SAMPLE_PHYS_ADDR, 0);
	return cursor_u64(body);
}

bool perf_record_read_sample(const struct perf_record *record, const struct perf_layout *layout,
			     struct perf_sample *sample)
{
	struct observed_sample *seen = &sample->seen;
	struct cursor body = record->body;
	uint64_t fields = layout->sample_type;

	*seen = (struct observed_sample){ .chain = sample->chain, .state = STATE_RUNNING };
	if (fields & PERF_SAMPLE_READ)
		skip_counters(&body, layout->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		perf_sample_read_chain(sample, &body);
	add_running_function(record, sample);
	sample->raw = cursor_slice(&body, fields & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		read_branches(&body, layout->branch_sample_type, sample);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->registers =
			registers_from_perf(layout->arch, layout->sample_regs_user, &body);
	if (fields & PERF_SAMPLE_STACK_USER)
		seen->stack = read_stack(&body, registers_sp(&sample->registers));
	if ((fields & PERF_SAMPLE_REGS_USER) && (fields & PERF_SAMPLE_STACK_USER))
		seen->registers = &sample->registers;
	if ((fields & PERF_SAMPLE_REGS_USER) && registers_have(&sample->registers, REGISTER_LINK))
		seen->link_register = sample->registers.values[REGISTER_LINK];
	if (fields & SAMPLE_CGROUP)
		seen->cgroup = read_cgroup(&body, layout);
	return !body.failed;
}

static void read_file_identity(const struct perf_record *record, struct cursor *body,
			       struct observed_mapping *mapping)
{
	if (record->misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(body);

		mapping->build_id = cursor_bytes(body, BUILD_ID_FIELD_SIZE);
		mapping->build_id_size =
			mapping->build_id && size <= BUILD_ID_FIELD_SIZE ? size : 0;
		return;
	}
	uint32_t major = cursor_u32(body);
	uint32_t minor = cursor_u32(body);

	mapping->device = makedev(major, minor);
	mapping->inode = cursor_u64(body);
	cursor_u64(body); /* the inode's generation */
}

static struct observation *observe_mapping(const struct perf_record *record, struct cursor *body)
{
	struct observed_mapping mapping = { 0 };
	int32_t pid = (int32_t)cursor_u32(body);
	int32_t tid = (int32_t)cursor_u32(body);

	mapping.start = cursor_u64(body);
	mapping.size = cursor_u64(body);
	mapping.file_offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(record, body, &mapping);
		cursor_u64(body); /* protection and flags */
	}
	mapping.path = cursor_string(body);
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	if (!strcmp(mapping.path, "//anon")) {
		mapping.path = "";
		mapping.file_offset = 0;
	}
	return observation_of_mapping(record->time, pid, tid, &mapping);
}

static struct observation *observe_name(const struct perf_record *record, struct cursor *body)
{
	bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	int32_t pid = (int32_t)cursor_u32(body);
	int32_t tid = (int32_t)cursor_u32(body);

	return observation_of_name(exec ? OBSERVED_EXEC : OBSERVED_COMM, record->time, pid, tid,
				   cursor_string(body));
}

static struct observation *observe_task(const struct perf_record *record, struct cursor *body)
{
	int32_t pid = (int32_t)cursor_u32(body);
	int32_t parent_pid = (int32_t)cursor_u32(body);
	int32_t tid = (int32_t)cursor_u32(body);
	int32_t parent_tid = (int32_t)cursor_u32(body);
	struct observation *observation =
		observation_create(record->type == PERF_RECORD_FORK ? OBSERVED_FORK : OBSERVED_EXIT,
				   record->time, pid, tid);

	observation->parent = (struct observed_parent){ parent_pid, parent_tid };
	return observation;
}

enum thread_state perf_record_state(const struct perf_record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return STATE_RUNNING;
	return record->misc & MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE : STATE_BLOCKED;
}

/* The idle task has id 0, and a thread that has been reaped has -1. */
static struct observation *observe_switch(const struct perf_record *record)
{
	if (record->tid <= 0)
		return NULL;
	return observation_of_state(OBSERVED_SWITCH, record->time, record->pid, record->tid,
				    perf_record_state(record));
}

static struct observation *observe_body(const struct perf_record *record, struct cursor *body)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return observe_mapping(record, body);
	case PERF_RECORD_COMM:
		return observe_name(record, body);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return observe_task(record, body);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return observe_switch(record);
	default:
		return NULL;
	}
}

struct observation *perf_record_observe(const struct perf_record *record)
{
	struct cursor body = record->body;
	AUTO_FREE struct observation *observation = observe_body(record, &body);

	return body.failed ? NULL : TAKE(observation);
}

uint64_t perf_record_lost_count(const struct perf_record *record)
{
	struct cursor body = record->body;

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&body); /* the event's id */
	return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ?
		       cursor_u64(&body) :
		       0;
}
