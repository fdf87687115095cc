/* Keeps the passwords and tokens of command lines out of profiles, which get passed on. */
#pragma once

#include "base/buffer.h"
#include "stream/catalog.h"
#include "stream/event.h"

/* The header attribute of a segment whose user has asked to keep them, and its value. */
#define ATTRIBUTE_SECRETS "secrets"
#define SECRETS_KEPT "kept"

/* Appends `command` with "***" for each secret in it. profpipe(7) says what counts as one. */
void secrets_mask(struct buffer *text, const char *command);

/*
 * Appends an argument to a command line. If it begins with a secret, its spaces get backslashes, so
 * that the secret is still known to go on after them.
 */
void secrets_add_argument(struct buffer *command, const char *argument);

/* Masks the command lines in a run of events. Set `keep` or not, and zero the rest. */
struct secret_masker {
	bool keep; /* mark each segment as one whose secrets are kept, and mask nothing */
	bool segment_keeps;
	struct header header;
	struct catalog catalog;
	struct buffer command;
};

void secret_masker_deinit(struct secret_masker *masker);

/* What it puts into the event lasts as long as event.h demands. */
void secret_masker_apply(struct secret_masker *masker, struct event *event);
