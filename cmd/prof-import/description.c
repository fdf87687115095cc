#include "description.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/buffer.h"
#include "event_name.h"
#include "stream/secrets.h"

/* As tools/perf/Documentation/perf.data-file-format.txt in the kernel's source numbers them. */
enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_NAMES = 12,

	RECORD_EVENT_TYPE = 65,
	RECORD_BUILD_ID = 67,
	RECORD_AUX_TRACE_INFO = 70,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,

	UPDATE_NAME = 2,
	MISC_BUILD_ID_SIZE = 1 << 15,
	BUILD_ID_FIELD_SIZE = 24,
};

void description_deinit(struct description *description)
{
	free(description->events.items);
	table_deinit(&description->events_by_id);
	dictionary_deinit(&description->build_ids);
	arena_deinit(&description->arena);
	free(description->folder);
}

static const char *keep_text(struct description *description, const char *text)
{
	return *text ? arena_text(&description->arena, text) : NULL;
}

struct error *description_add_event(struct description *description, struct cursor attributes,
				    struct cursor ids)
{
	struct perf_event_attr given = { 0 };

	if (cursor_left(&attributes) < PERF_ATTR_SIZE_VER0)
		return error_create("the description of an event is damaged");
	if (description->events.count == MAX_EVENTS)
		return error_create("it has more than the limit of %d events", MAX_EVENTS);
	cursor_copy(&attributes, MIN(cursor_left(&attributes), sizeof(given)), &given);

	AUTO_FREE char *name = event_name_from_attributes(&given);

	*PUSH(&description->events) = (struct recorded_event){
		.name = keep_text(description, name),
		.attributes = given,
		.layout = { NULL, given.sample_type, given.read_format, given.branch_sample_type,
			    given.sample_regs_user, given.sample_regs_intr, given.sample_id_all },
	};
	while (cursor_left(&ids))
		table_put_number(&description->events_by_id, cursor_u64(&ids),
				 description->events.count);
	return NULL;
}

/* A size, and then a text that is padded with zeros to that size. */
static const char *read_text(struct cursor *bytes)
{
	struct cursor field = cursor_slice(bytes, cursor_u32(bytes));

	return cursor_string(&field);
}

static void name_event(struct description *description, uint64_t number, const char *name)
{
	if (number && number <= description->events.count && *name)
		description->events.items[number - 1].name = keep_text(description, name);
}

/* Old versions of perf name a tracepoint so in a pipe. */
static void name_tracepoint(struct description *description, uint64_t config, const char *name)
{
	for (size_t i = 0; i < description->events.count; i++)
		if (description->events.items[i].attributes.type == PERF_TYPE_TRACEPOINT &&
		    description->events.items[i].attributes.config == config)
			name_event(description, i + 1, name);
}

static void read_event_names(struct description *description, struct cursor bytes)
{
	uint32_t count = cursor_u32(&bytes);
	uint32_t attributes_size = cursor_u32(&bytes);

	for (uint32_t i = 0; i < count && !bytes.failed; i++) {
		cursor_bytes(&bytes, attributes_size);
		uint64_t id_count = cursor_u32(&bytes);

		name_event(description, i + 1, read_text(&bytes));
		cursor_bytes(&bytes, id_count * sizeof(uint64_t));
	}
}

static void read_command(struct description *description, struct cursor bytes)
{
	SCOPED(buffer) line = { 0 };

	for (uint32_t count = cursor_u32(&bytes); count-- && !bytes.failed;)
		secrets_add_argument(&line, read_text(&bytes));
	description->command = keep_text(description, buffer_text(&line));
}

static void read_build_id(struct description *description, struct cursor *bytes)
{
	cursor_u32(bytes); /* the type */
	uint16_t misc = cursor_u16(bytes);
	struct cursor entry = cursor_slice(bytes, (uint64_t)cursor_u16(bytes) - sizeof(uint64_t));

	cursor_u32(&entry); /* the pid of a virtual machine */
	const uint8_t *field = cursor_bytes(&entry, BUILD_ID_FIELD_SIZE);
	const char *path = cursor_string(&entry);

	if (entry.failed)
		return;
	struct recorded_build_id id = { .size = PERF_BUILD_ID_SIZE };
	union dictionary_value *known = dictionary_at_text(&description->build_ids, path);
	const struct recorded_build_id *earlier = known->constant;

	memcpy(id.bytes, field, sizeof(id.bytes));
	if (misc & MISC_BUILD_ID_SIZE)
		id.size = MIN(field[PERF_BUILD_ID_SIZE], id.size);
	if (earlier && (!earlier->size || memcmp(earlier->bytes, id.bytes, sizeof(id.bytes)) != 0))
		id.size = 0;
	known->pointer = arena_copy(&description->arena, &id, sizeof(id));
}

void description_add_feature(struct description *description, uint64_t feature, struct cursor bytes)
{
	if (feature == FEATURE_HOSTNAME)
		description->host = keep_text(description, read_text(&bytes));
	else if (feature == FEATURE_OS_RELEASE)
		description->release = keep_text(description, read_text(&bytes));
	else if (feature == FEATURE_ARCH)
		description->arch = keep_text(description, read_text(&bytes));
	else if (feature == FEATURE_COMMAND_LINE)
		read_command(description, bytes);
	else if (feature == FEATURE_EVENT_NAMES)
		read_event_names(description, bytes);
	while (feature == FEATURE_BUILD_ID && cursor_left(&bytes))
		read_build_id(description, &bytes);
}

struct error *description_add_record(struct description *description, struct cursor record)
{
	struct cursor body = record;
	uint32_t type = (uint32_t)cursor_u64(&body);
	struct cursor ahead = body;
	uint64_t first = cursor_u64(&ahead);

	if (type == RECORD_ATTRIBUTES) {
		/* A perf_event_attr has its size in its second field. */
		struct cursor attributes = cursor_slice(&body, first >> 32);

		return description_add_event(description, attributes, body);
	}
	description->has_hardware_trace |= type == RECORD_AUX_TRACE_INFO;
	if (type == RECORD_EVENT_TYPE)
		name_tracepoint(description, first, cursor_string(&ahead));
	if (type == RECORD_BUILD_ID)
		read_build_id(description, &record);
	if (type == RECORD_FEATURE)
		description_add_feature(description, first, ahead);
	if (type == RECORD_EVENT_UPDATE && first == UPDATE_NAME) {
		uint64_t number = table_get_number(&description->events_by_id, cursor_u64(&ahead));

		name_event(description, number, cursor_string(&ahead));
	}
	return NULL;
}

struct recorded_event *description_find_event(const struct description *description, uint64_t id)
{
	uint64_t number = table_get_number(&description->events_by_id, id);

	return number ? &description->events.items[number - 1] : NULL;
}

struct recorded_event *description_parse(const struct description *description, struct cursor bytes,
					 struct perf_record *record)
{
	struct recorded_event *event = description->events.items;

	if (description->events.count > 1) {
		struct perf_layout layout = event->layout;

		/* Where the events' layouts differ, each has this one field in a fixed place. */
		if (layout.sample_type & PERF_SAMPLE_IDENTIFIER)
			layout.sample_type = PERF_SAMPLE_IDENTIFIER;
		perf_record_parse(bytes, &layout, record);
		struct recorded_event *found =
			description_find_event(description, record->event_id);

		event = found ? found : event;
	}
	return event && perf_record_parse(bytes, &event->layout, record) ? event : NULL;
}

bool description_is_of_this_kernel(const struct description *description)
{
	struct utsname system;

	return uname(&system) == 0 &&
	       (!description->release ||
		(description->host && !strcmp(description->host, system.nodename) &&
		 !strcmp(description->release, system.release)));
}

const struct recorded_build_id *description_find_build_id(const struct description *description,
							  const char *path)
{
	const union dictionary_value *found =
		dictionary_find(&description->build_ids, path, strlen(path));
	const struct recorded_build_id *id = found ? found->constant : NULL;

	return id && id->size ? id : NULL;
}
