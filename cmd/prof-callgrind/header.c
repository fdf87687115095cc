#include "header.h"

#include <ctype.h>

#include "base/escape.h"
#include "profile/summary.h"

struct events {
	struct buffer *text;
	struct buffer names;
};

static void events_deinit(struct events *events)
{
	buffer_deinit(&events->names);
}

/* An event's name is one word, and `prefix` keeps it unique. Its title can be any text. */
static void add_event(struct events *events, const char *prefix, const char *word,
		      const char *title)
{
	size_t start = events->names.size;

	buffer_printf(&events->names, " %s", prefix);
	for (; *word; word++)
		buffer_add_byte(&events->names, isalnum((uint8_t)*word) ? (uint8_t)*word : '_');
	buffer_printf(events->text, "event:%s : ", buffer_text(&events->names) + start);
	escape_printable(events->text, title);
	buffer_add_byte(events->text, '\n');
}

static void add_weight_event(struct events *events, const struct header *header)
{
	static const char *const times[] = {
		[MODE_UNKNOWN] = "Time (ns)",
		[MODE_CPU] = "CPU time (ns)",
		[MODE_WALL] = "Wall-clock time (ns)",
	};

	if (header_weighs_time(header))
		add_event(events, "Nanoseconds", "", times[header->mode]);
	else
		add_event(events, "Weight_", header->unit,
			  header->event ? header->event : header->unit);
}

static void add_thread_event(struct events *events, const struct profile *profile,
			     const struct thread *thread, size_t number)
{
	AUTO_FREE char *prefix = text_format("T%zu_", number);
	SCOPED(buffer) name = { 0 };

	if (thread)
		profile_describe_thread(profile, thread, &name);
	if (name.size == 0)
		buffer_add_text(&name, thread ? "unknown thread" : "other threads");
	add_event(events, prefix, buffer_text(&name), buffer_text(&name));
}

static void add_field(struct buffer *text, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	buffer_printf(text, "%s: ", key);
	escape_printable(text, value);
	buffer_add_byte(text, '\n');
}

void add_header(struct buffer *text, const struct profile *profile, const struct columns *columns)
{
	SCOPED(events) events = { .text = text };
	SCOPED(buffer) gaps = { 0 };

	buffer_add_text(text, "# callgrind format\n"
			      "version: 1\n"
			      "creator: prof-callgrind (profpipe) " PROFPIPE_VERSION "\n");
	add_field(text, "cmd", profile->header.command);
	add_field(text, "desc: Host", profile->header.host);
	profile_describe_gaps(profile, &gaps);
	add_field(text, "desc: Warning", buffer_text(&gaps));
	buffer_add_text(text, "positions: instr line\n");
	if (profile_is_weighted(profile))
		add_weight_event(&events, &profile->header);
	add_event(&events, "Samples", "", "Samples");
	for (size_t i = 0; i < columns->list.count; i++)
		add_thread_event(&events, profile, columns->list.items[i].thread, i + 1);
	buffer_printf(text, "events:%s\n", buffer_text(&events.names));
}
