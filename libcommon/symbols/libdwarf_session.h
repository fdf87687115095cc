/*
 * Opens libdwarf on sections in memory, so that it never reads a file by itself. Keep to the calls
 * that its release of 20210528 shares with those numbered 0.x and 2.x.
 */
#pragma once

#include <dwarf.h>
#include <libdwarf.h>
#include <stdint.h>

#include "base/error.h"

enum { LIBDWARF_MAX_SECTIONS = 8 };

struct memory_section {
	const char *name; /* such as ".debug_info" */
	const uint8_t *bytes;
	size_t size;
};

struct libdwarf_session;

/*
 * The array is copied; names and bytes must outlive the session. `word_size` is the size of an
 * address. It takes microseconds, so a session may serve as little as one unit.
 */
MUST_CHECK struct error *libdwarf_session_open(const struct memory_section *sections, size_t count,
					       uint8_t word_size, struct libdwarf_session **result);

void libdwarf_session_destroy(struct libdwarf_session *session);
DEFINE_AUTO(libdwarf_session);

/* Pass a Dwarf_Error to every call on it: without one, libdwarf may abort. */
Dwarf_Debug libdwarf_handle(const struct libdwarf_session *session);

/* Releases what a call that returned DW_DLV_ERROR left in `failure`, and returns it as an error. */
MUST_CHECK NEVER_NULL struct error *libdwarf_error(Dwarf_Debug handle, Dwarf_Error failure);
