#include "perf/record.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

enum { IDENTITY_SIZE = 24, BUILD_ID_FIELD_SIZE = 20 };

static void read_identity(struct cursor *bytes, struct perf_record *record)
{
	record->pid = (int32_t)cursor_u32(bytes);
	record->tid = (int32_t)cursor_u32(bytes);
	record->time = (int64_t)cursor_u64(bytes);
	record->event_id = cursor_u64(bytes);
}

bool perf_record_parse(struct cursor bytes, struct perf_record *record)
{
	record->type = cursor_u32(&bytes);
	record->misc = cursor_u16(&bytes);
	cursor_u16(&bytes); /* the size */

	/* The same fields begin a sample, and end any other record. */
	if (record->type == PERF_RECORD_SAMPLE) {
		read_identity(&bytes, record);
		record->body = cursor_slice(&bytes, cursor_left(&bytes));
	} else {
		record->body = cursor_slice(&bytes, cursor_left(&bytes) - IDENTITY_SIZE);
		read_identity(&bytes, record);
	}
	return !bytes.failed;
}

/* The field always has its full size, and ends by saying how much of it the kernel could fill. */
static struct cursor read_stack(struct cursor *body)
{
	uint64_t size = cursor_u64(body);
	struct cursor field = cursor_slice(body, size);

	return cursor_slice(&field, size ? cursor_u64(body) : 0);
}

static void attach_kernel_addresses(struct observation *observation, struct cursor chain)
{
	uint64_t *addresses = observation_attach(observation, NULL, cursor_left(&chain));

	observation->sample.kernel_addresses = addresses;
	while (cursor_left(&chain)) {
		uint64_t address = cursor_u64(&chain);

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			addresses[observation->sample.kernel_depth++] = address;
	}
}

static struct observation *observe_sample(const struct perf_record *record, struct cursor *body,
					  uint64_t weight)
{
	uint64_t depth = cursor_u64(body);
	struct cursor chain = cursor_slice(body, depth > UINT16_MAX ? UINT64_MAX : depth * 8);
	struct registers registers =
		registers_from_perf(arch_host(), registers_perf_mask(arch_host()), body);
	struct cursor stack = read_stack(body);
	size_t stack_size = cursor_left(&stack);
	struct observation *observation =
		observation_create(OBSERVED_SAMPLE, record->time, record->pid, record->tid,
				   cursor_left(&chain) + observation_room(stack_size));

	observation->sample = (struct observed_sample){
		.registers = registers,
		.stack = { registers_sp(&registers),
			   observation_attach(observation, stack.next, stack_size), stack_size },
		.weight = weight,
		.state = STATE_RUNNING,
	};
	attach_kernel_addresses(observation, chain);
	return observation;
}

static void read_file_identity(const struct perf_record *record, struct cursor *body,
			       struct observed_mapping *mapping)
{
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(body);

		mapping->build_id = cursor_bytes(body, BUILD_ID_FIELD_SIZE);
		mapping->build_id_size = size <= BUILD_ID_FIELD_SIZE ? size : 0;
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
	read_file_identity(record, body, &mapping);
	cursor_u64(body); /* protection and flags */
	mapping.path = cursor_string(body);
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
				   record->time, pid, tid, 0);

	observation->parent = (struct observed_parent){ parent_pid, parent_tid };
	return observation;
}

static struct observation *observe_body(const struct perf_record *record, struct cursor *body,
					uint64_t weight)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return observe_sample(record, body, weight);
	case PERF_RECORD_MMAP2:
		return observe_mapping(record, body);
	case PERF_RECORD_COMM:
		return observe_name(record, body);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return observe_task(record, body);
	default:
		return NULL;
	}
}

struct observation *perf_record_observe(const struct perf_record *record, uint64_t weight)
{
	struct cursor body = record->body;
	AUTO_FREE struct observation *observation = observe_body(record, &body, weight);

	return body.failed ? NULL : TAKE(observation);
}
