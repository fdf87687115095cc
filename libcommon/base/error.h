/*
 * Errors as values. A function that can fail returns `struct error *`: NULL for success, else an
 * error that the caller owns and must return, report or destroy.
 */
#pragma once

#include "base/memory.h"

struct error {
	char *message; /* "what failed: why" */
	char *remedy;  /* what the user can do about it, or NULL */
	int code;      /* the errno behind it, or 0 */
};

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))

/* Returns the error of `call`, if any, from the enclosing function. */
#define TRY(call) \
	do { \
		struct error *tried_ = (call); \
		if (tried_) \
			return tried_; \
	} while (0)

MUST_CHECK NEVER_NULL struct error *error_create(const char *format, ...) PRINTF_LIKE(1);

/* The message is followed by the text of errno `code`; common codes come with a remedy. */
MUST_CHECK NEVER_NULL struct error *error_system(int code, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " before the message. Returns `error`, which may be NULL. */
MUST_CHECK struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Sets or replaces the remedy. Returns `error`, which may be NULL. */
MUST_CHECK struct error *error_advise(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Returns the first of two outcomes that is an error, and destroys the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

void error_destroy(struct error *error);
DEFINE_AUTO(error);
