#include "symbols/libdwarf_session.h"

#include <assert.h>
#include <elf.h>
#include <stdlib.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Small byte_order;
#if DW_LIBDWARF_VERSION_MAJOR > 0 || DW_LIBDWARF_VERSION_MINOR >= 8
typedef Dwarf_Unsigned section_index;
#else
typedef Dwarf_Half section_index;
#endif
#define METHOD(name) om_##name
#define SECTION_FIELD(name) as_##name
#define LITTLE_ENDIAN_ORDER DW_END_little
#else
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Half section_index;
#define METHOD(name) name
#define SECTION_FIELD(name) name
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#endif

struct libdwarf_session {
	access_interface interface;
	Dwarf_Debug handle;
	struct memory_section sections[1 + LIBDWARF_MAX_SECTIONS]; /* as in ELF, 0 is no section */
	size_t count;
	uint8_t word_size;
};

static int describe_section(void *object, section_index index, access_section *description,
			    UNUSED int *code)
{
	const struct libdwarf_session *session = object;

	if (index >= session->count)
		return DW_DLV_NO_ENTRY;
	*description = (access_section){
		.SECTION_FIELD(name) = session->sections[index].name,
		.SECTION_FIELD(type) = SHT_PROGBITS,
		.SECTION_FIELD(size) = session->sections[index].size,
	};
	return DW_DLV_OK;
}

static int load_section(void *object, section_index index, Dwarf_Small **bytes, UNUSED int *code)
{
	const struct libdwarf_session *session = object;

	if (index == 0 || index >= session->count)
		return DW_DLV_NO_ENTRY;
	/* libdwarf writes to a section only to relocate it, for which it is given no method. */
	*bytes = (Dwarf_Small *)session->sections[index].bytes;
	return DW_DLV_OK;
}

static byte_order get_byte_order(UNUSED void *object)
{
	return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_word_size(void *object)
{
	return ((const struct libdwarf_session *)object)->word_size;
}

static Dwarf_Unsigned get_section_count(void *object)
{
	return ((const struct libdwarf_session *)object)->count;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
/* libdwarf checks sizes against this, and sizes a hash table by it. */
static Dwarf_Unsigned get_file_size(void *object)
{
	const struct libdwarf_session *session = object;
	Dwarf_Unsigned size = 4096;

	for (size_t i = 0; i < session->count; i++)
		size += session->sections[i].size;
	return size;
}
#endif

static const access_methods methods = {
	.METHOD(get_section_info) = describe_section,
	.METHOD(get_byte_order) = get_byte_order,
	.METHOD(get_length_size) = get_word_size,
	.METHOD(get_pointer_size) = get_word_size,
	.METHOD(get_section_count) = get_section_count,
	.METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
	.METHOD(get_filesize) = get_file_size,
#endif
};

struct error *libdwarf_session_open(const struct memory_section *sections, size_t count,
				    uint8_t word_size, struct libdwarf_session **result)
{
	AUTO(libdwarf_session) session = memory_allocate(1, sizeof(*session));
	Dwarf_Error failure = NULL;

	assert(count <= LIBDWARF_MAX_SECTIONS);
	session->interface = (access_interface){ session, &methods };
	session->word_size = word_size;
	session->sections[session->count++].name = "";
	for (size_t i = 0; i < count; i++)
		if (sections[i].size)
			session->sections[session->count++] = sections[i];
	int status = dwarf_object_init_b(&session->interface, NULL, NULL, DW_GROUPNUMBER_ANY,
					 &session->handle, &failure);
	if (status == DW_DLV_ERROR)
		return libdwarf_error(NULL, failure);
	if (status == DW_DLV_NO_ENTRY)
		return error_create("no DWARF sections");
	*result = TAKE(session);
	return NULL;
}

void libdwarf_session_destroy(struct libdwarf_session *session)
{
	if (session && session->handle) {
#ifdef DW_LIBDWARF_VERSION_MAJOR
		dwarf_object_finish(session->handle);
#else
		Dwarf_Error unused = NULL;

		dwarf_object_finish(session->handle, &unused);
#endif
	}
	free(session);
}

Dwarf_Debug libdwarf_handle(const struct libdwarf_session *session)
{
	return session->handle;
}

struct error *libdwarf_error(Dwarf_Debug handle, Dwarf_Error failure)
{
	struct error *error = error_create("damaged DWARF: %s", dwarf_errmsg(failure));

	dwarf_dealloc_error(handle, failure);
	return error;
}
