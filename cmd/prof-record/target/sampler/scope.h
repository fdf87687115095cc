/* A recording that a program makes of itself, by having prof-report attach to it. */
#pragma once

#include <stdbool.h>

struct scope_request {
	const char *language;
	const char *folder;
	const char *rate;
	const char *mode;
};

/*
 * Returns when samples are being taken. False if they are taken for someone else already, or if
 * the recorder did not start, which is explained on standard error.
 */
bool scope_begin(const struct scope_request *request);

/* Follows a beginning that succeeded, and returns when the report is there. Not in a child. */
void scope_end(void);
