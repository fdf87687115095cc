/* The URLs by which scripts and source maps name each other. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/*
 * The path for which `url` stands in the file `base`, which may be NULL. One that names no file,
 * as node:fs or webpack://app/a.js, stays as it is. The caller frees the result.
 */
char *url_to_path(const char *url, const char *base);

/* Appends what a data: URL holds. Returns false if `url` is not one. */
bool url_decode_data(struct cursor url, struct buffer *data);

/* The value of a digit of base64, or -1. */
int base64_value(uint8_t digit);
