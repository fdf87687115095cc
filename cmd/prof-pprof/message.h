/* Writes protocol buffers, and pprof's table of strings. */
#pragma once

#include "base/buffer.h"
#include "base/dictionary.h"

/* Leaves a zero out, as that is what an absent field means. */
void message_add_number(struct buffer *message, unsigned field, uint64_t number);

/* What is appended between these two is one field: a text, a message, or packed numbers. */
size_t message_open_field(struct buffer *message, unsigned field);
void message_close_field(struct buffer *message, size_t opening);

struct strings {
	struct buffer fields; /* of the profile, one for each string */
	struct dictionary indexes;
};

void strings_init(struct strings *strings);
void strings_deinit(struct strings *strings);

/* The index of `text`, made printable: pprof shows it as it is. NULL is the empty string. */
uint64_t strings_index(struct strings *strings, const char *text);
