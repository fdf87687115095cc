/* What the recorder asks of the system for itself. It makes do with what it is given. */
#pragma once

#include <stdbool.h>

/* Call before sources are started, whose threads inherit it, but after a command is forked. */
void limits_raise(void);

enum descriptor_use {
	DESCRIPTOR_OPTIONAL, /* it only saves opening the file again later */
	DESCRIPTOR_REQUIRED,
};

/* Whether one more descriptor may be kept open, and leave enough for what matters more. */
bool limits_allow_descriptor(enum descriptor_use use);

/* The same for one that has just been opened. */
bool limits_allow_number(int descriptor, enum descriptor_use use);
