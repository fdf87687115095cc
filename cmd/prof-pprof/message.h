/* Writes protocol buffers. */
#pragma once

#include "base/buffer.h"

/* Leaves a zero out, as that is what an absent field means. */
void message_add_number(struct buffer *message, unsigned field, uint64_t number);

/* What is appended between these two is one field: a text, a message, or packed numbers. */
size_t message_open_field(struct buffer *message, unsigned field);
void message_close_field(struct buffer *message, size_t opening);
