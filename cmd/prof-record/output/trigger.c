#include "prof-record/output/trigger.h"

#include <errno.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/escape.h"

#define START_FILE "start"
#define STOP_FILE "stop"
#define NOTIFY_FILE "notify"
#define LOG_FILE "log"

/* Whoever may ask for a recording may learn what became of it. */
enum { PUBLIC_MODE = 0644 };

struct error *trigger_open(struct trigger *trigger, const struct folder *folder)
{
	AUTO_CLOSE int log = folder_append(folder, LOG_FILE, PUBLIC_MODE);

	if (log < 0)
		return folder_failure(folder, LOG_FILE);

	AUTO_FREE char *path = text_format("/proc/self/fd/%d", folder->descriptor);

	trigger->folder = folder;
	trigger->unread = cursor_over(NULL, 0);
	/* A touch closes its file exactly once, whether or not it had to create it. */
	trigger->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (trigger->watch < 0 ||
	    inotify_add_watch(trigger->watch, path, IN_CLOSE_WRITE | IN_MOVED_TO) < 0)
		return error_advise(error_system(errno, "cannot watch %s", folder->path),
				    "Raise the limits in /proc/sys/fs/inotify.");
	folder_remove(folder, NOTIFY_FILE);
	folder_remove(folder, STOP_FILE);
	trigger->start_was_there = folder_remove(folder, START_FILE);
	return NULL;
}

/* The name of the next file that was written, or NULL. */
static const char *next_written(struct trigger *trigger)
{
	struct inotify_event event;

	if (!cursor_left(&trigger->unread)) {
		ssize_t size = read(trigger->watch, trigger->events, sizeof(trigger->events));

		if (size <= 0)
			return NULL;
		trigger->unread = cursor_over(trigger->events, (size_t)size);
	}
	cursor_copy(&trigger->unread, sizeof(event), &event);

	struct cursor name = cursor_slice(&trigger->unread, event.len);
	return cursor_string(&name);
}

enum trigger_request trigger_next(struct trigger *trigger)
{
	if (trigger->start_was_there) {
		trigger->start_was_there = false;
		return REQUEST_START;
	}
	for (const char *name; (name = next_written(trigger));) {
		bool starts = strcmp(name, START_FILE) == 0;

		if (starts || strcmp(name, STOP_FILE) == 0) {
			folder_remove(trigger->folder, name);
			return starts ? REQUEST_START : REQUEST_STOP;
		}
	}
	return REQUEST_NONE;
}

struct error *trigger_check(const struct trigger *trigger)
{
	struct stat status;

	if (fstat(trigger->folder->descriptor, &status) != 0 || status.st_nlink > 0)
		return NULL;
	return error_advise(
		error_create("cannot watch %s: it has been removed", trigger->folder->path),
		"Start the recorder again.");
}

void trigger_show_recording(const struct trigger *trigger, bool recording)
{
	folder_remove(trigger->folder, NOTIFY_FILE);
	if (!recording)
		return;

	AUTO_CLOSE int notify = folder_create(trigger->folder, NOTIFY_FILE, PUBLIC_MODE);
	if (notify < 0)
		trigger_report(trigger, folder_failure(trigger->folder, NOTIFY_FILE));
}

/* The log is opened for each line, so that it may be moved away or removed at any time. */
static void append_line(const struct trigger *trigger, const char *text)
{
	AUTO_CLOSE int log = folder_append(trigger->folder, LOG_FILE, PUBLIC_MODE);
	SCOPED(buffer) line = { 0 };
	char date[32];
	struct tm fields;

	gmtime_r(&(time_t){ time(NULL) }, &fields);
	strftime(date, sizeof(date), "%FT%TZ", &fields);
	escape_printable(&line, text);
	if (log < 0 || dprintf(log, "%s %s\n", date, buffer_text(&line)) < 0)
		cli_report(folder_failure(trigger->folder, LOG_FILE));
}

void trigger_log(const struct trigger *trigger, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	append_line(trigger, text);
	cli_notice("%s", text);
}

void trigger_report(const struct trigger *trigger, struct error *error)
{
	append_line(trigger, error->message);
	if (error->remedy)
		append_line(trigger, error->remedy);
	cli_report(error);
}
