/*
 * The files through which people steer a waiting recorder. They touch `start` and `stop`; the
 * recorder keeps `notify` while it records, and tells what happened in `log`.
 */
#pragma once

#include "base/cursor.h"
#include "prof-record/output/folder.h"

enum trigger_request { REQUEST_NONE, REQUEST_START, REQUEST_STOP };

struct trigger {
	const struct folder *folder;
	int watch; /* is readable when there may be a new request; for its user to close */
	bool start_was_there;
	struct cursor unread; /* of `events` */
	uint8_t events[4096];
};

/* A `start` that is there already counts as a request. `folder` must outlive the trigger. */
MUST_CHECK struct error *trigger_open(struct trigger *trigger, const struct folder *folder);

/* Takes the requests in the order in which they were made, and removes their files. */
enum trigger_request trigger_next(struct trigger *trigger);

/* Fails if no request can come any more, because the folder has been removed. */
MUST_CHECK struct error *trigger_check(const struct trigger *trigger);

/* Makes or removes `notify`. */
void trigger_show_recording(const struct trigger *trigger, bool recording);

/* Adds a line to the log, and shows it as a notice. */
void trigger_log(const struct trigger *trigger, const char *format, ...) PRINTF_LIKE(2);

/* Adds an error to the log, reports it, and destroys it. */
void trigger_report(const struct trigger *trigger, struct error *error);
