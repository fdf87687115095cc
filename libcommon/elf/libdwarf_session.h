/* Opens libdwarf on sections in memory, so that it never reads a file by itself. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "elf/libdwarf_compat.h"

enum { LIBDWARF_MAX_SECTIONS = 8 };

struct memory_section {
	const char *name; /* such as ".eh_frame" */
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* of the first byte, for pointers that are relative to themselves */
};

struct libdwarf_session;

/*
 * The array is copied; names and bytes must outlive the session. `word_size` is the size of an
 * address. It takes microseconds, so a session may serve as little as one unit or one FDE.
 */
MUST_CHECK struct error *libdwarf_session_open(const struct memory_section *sections, size_t count,
					       uint8_t word_size, struct libdwarf_session **result);

void libdwarf_session_destroy(struct libdwarf_session *session);
DEFINE_AUTO(libdwarf_session);

/* Pass a Dwarf_Error to every call on it: without one, libdwarf may abort. */
Dwarf_Debug libdwarf_handle(const struct libdwarf_session *session);

/* Releases what a call that returned DW_DLV_ERROR left in `failure`, and returns it as an error. */
MUST_CHECK NEVER_NULL struct error *libdwarf_error(Dwarf_Debug handle, Dwarf_Error failure);
