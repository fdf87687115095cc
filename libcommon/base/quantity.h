/* Numbers as people read them, the same in every command and locale. All of it is printable. */
#pragma once

#include "base/buffer.h"

/* "1,234,567" */
void quantity_add_count(struct buffer *text, uint64_t count);

/* "1 stack", "1,234 stacks" */
void quantity_add_counted(struct buffer *text, uint64_t count, const char *noun);

/*
 * A weight, which may be negative, in the unit of a profile: "1.76 s" and "412 ms" for
 * nanoseconds, "3.25 MiB" for bytes, and otherwise "1,234 samples" or "12.3 G cycles".
 */
void quantity_add_weight(struct buffer *text, double weight, const char *unit);

/* "12.3%", and "<0.1%" for a part that is too small to show. A share of nothing is "0.0%". */
void quantity_add_share(struct buffer *text, double part, double whole);

/* "2026-12-29 05:01:04 UTC", in the local time zone, for nanoseconds since the epoch. */
void quantity_add_date(struct buffer *text, int64_t nanoseconds);
