#include "subject.h"

#include "base/escape.h"
#include "base/quantity.h"
#include "formats/input.h"

void subject_deinit(struct subject *subject)
{
	buffer_deinit(&subject->command);
}

static void note_process(struct subject *subject, const struct process_info *process)
{
	subject->has_several |=
		subject->has_process &&
		(subject->pid != process->pid || subject->recording_id != process->recording_id);
	subject->has_process = true;
	subject->recording_id = process->recording_id;
	subject->pid = process->pid;
	subject->command.size = 0;
	buffer_add_text(&subject->command, process->command ?: process->program ?: "");
}

struct error *subject_read(struct subject *subject, struct profile *profile, struct inputs *inputs)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		TRY(profile_add(profile, &event));
		if (event.type == EVENT_PROCESS)
			note_process(subject, &event.process);
	} while (event.type != EVENT_DONE);
	return NULL;
}

const char *subject_command(struct subject *subject, const struct profile *profile)
{
	return subject->command.size > 0 && !subject->has_several ? buffer_text(&subject->command) :
								    profile->header.command;
}

static void separate(struct buffer *text)
{
	if (text->size > 0)
		buffer_add_text(text, " · ");
}

void subject_describe_origin(const struct subject *subject, const struct profile *profile,
			     struct buffer *text)
{
	if (subject->has_process && !subject->has_several) {
		separate(text);
		buffer_printf(text, "pid %d", subject->pid);
	}
	if (profile->header.host) {
		separate(text);
		buffer_add_text(text, "on ");
		escape_printable(text, profile->header.host);
	}
	if (profile->header.wall_origin) {
		separate(text);
		quantity_add_date(text, profile->header.wall_origin);
	}
}
