/* Tells the formats apart by their content. */
#pragma once

#include "base/inputs.h"
#include "base/source.h"

/*
 * Sets `format`, never to FROM_AUTO, from the next bytes of `source`, and leaves them unread. What
 * is plainly no profile that can be read is an error that says what to do with it.
 */
MUST_CHECK struct error *format_recognize(struct source *source, enum input_format *format);

/* The error for input with nothing in it. Its code is ENODATA. */
MUST_CHECK NEVER_NULL struct error *input_is_empty(void);
