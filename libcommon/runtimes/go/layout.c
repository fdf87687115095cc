/*
 * Even a stripped program has the descriptors of the runtime's types, for reflection. That of a
 * struct has an array of fields, each of which is the address of a name, a type, and an offset.
 */
#include "runtimes/go/layout.h"

#include <stdlib.h>

#include "elf/go_module.h"

enum { WORD = 8, FIELD_SIZE = 3 * WORD, FIRST_MINOR = 19, BUILD_INFO_HEAD_SIZE = 32 };

/* A section that may hold the descriptors. */
struct type_section {
	struct cursor bytes;
	uint64_t address;
};

struct wanted_field {
	const char *name;
	uint16_t *offset;
};

static struct cursor bytes_at(const struct type_section *types, uint64_t address)
{
	struct cursor bytes = types->bytes;

	cursor_seek(&bytes, address - types->address);
	return bytes;
}

static uint64_t word_at(const struct type_section *types, uint64_t address)
{
	struct cursor bytes = bytes_at(types, address);

	return cursor_u64(&bytes);
}

static uint64_t offset_of_field(const struct type_section *types, uint64_t field)
{
	return word_at(types, field + FIELD_SIZE - WORD);
}

/* A name is a byte of flags, a length and the text. */
static bool field_is_named(const struct type_section *types, uint64_t field, const char *name)
{
	struct cursor bytes = bytes_at(types, word_at(types, field) + 1);
	size_t length = cursor_u8(&bytes);
	const void *text = cursor_bytes(&bytes, length);

	return !bytes.failed && length == strlen(name) && !memcmp(text, name, length);
}

/* Sets all of `wanted`, if the fields from `field` on have them, in that order. */
static bool read_fields(const struct type_section *types, uint64_t field,
			const struct wanted_field *wanted, uint64_t max_offset)
{
	for (uint64_t previous = 0; wanted->name; field += FIELD_SIZE) {
		uint64_t offset = offset_of_field(types, field);

		if (offset < previous || offset > max_offset || !word_at(types, field))
			return false;
		if (field_is_named(types, field, wanted->name))
			*wanted++->offset = (uint16_t)offset;
		previous = offset;
	}
	return true;
}

/* Finds the struct whose first field is called `first`. `wanted` ends with a NULL name. */
static bool find_struct(const struct type_section *types, const char *first,
			const struct wanted_field *wanted, uint64_t max_offset)
{
	uint64_t end = types->address + cursor_left(&types->bytes);

	for (uint64_t field = types->address; field < end; field += WORD)
		if (!offset_of_field(types, field) && field_is_named(types, field, first) &&
		    read_fields(types, field, wanted, max_offset))
			return true;
	return false;
}

static bool find_structs(const struct type_section *types, struct go_layout *layout)
{
	const struct wanted_field g[] = {
		{ "m", &layout->g_m },
		{ "sched", &layout->g_sched },
		{ "syscallsp", &layout->g_syscallsp },
		{ "syscallpc", &layout->g_syscallpc },
		{ "atomicstatus", &layout->g_atomicstatus },
		{ "goid", &layout->g_goid },
		{ "waitreason", &layout->g_waitreason },
		{ "trackingSeq", &layout->g_tracking_seq },
		{ "startpc", &layout->g_startpc },
		{ "labels", &layout->g_labels },
		{ 0 },
	};
	const struct wanted_field m[] = { { "procid", &layout->m_procid },
					  { "curg", &layout->m_curg },
					  { "vdsoSP", &layout->m_vdso_sp },
					  { "vdsoPC", &layout->m_vdso_pc },
					  { 0 } };

	if (!find_struct(types, "stack", g, GO_MAX_G_OFFSET) ||
	    !find_struct(types, "g0", m, UINT16_MAX) ||
	    layout->g_syscallsp < layout->g_sched + GOBUF_G + 3 * WORD)
		return false;
	/* A gobuf ends with its lr and bp. */
	layout->g_sched_lr = layout->g_syscallsp - 2 * WORD;
	return true;
}

/* From Go 1.18 the head of the build information is followed by the toolchain's version. */
static struct error *read_minor(struct elf_file *elf, unsigned *minor)
{
	struct cursor info;

	TRY(elf_section_load(elf, elf_find_section(elf, ".go.buildinfo"), &info));
	cursor_bytes(&info, BUILD_INFO_HEAD_SIZE);

	const char *version = cursor_left(&info) ? strstr((const char *)info.next, "go1.") : NULL;

	*minor = version ? (unsigned)strtoul(version + strlen("go1."), NULL, 10) : 0;
	return *minor < FIRST_MINOR ? error_create("Go before 1.19 is not supported") : NULL;
}

struct error *go_layout_find(struct elf_file *elf, struct go_layout *layout)
{
	static const char *const places[] = { ".go.type", ".data.rel.ro", ".rodata" };

	if (elf->word_size != WORD)
		return error_create("32-bit Go is not supported");
	TRY(read_minor(elf, &layout->minor));
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const struct elf_section *section = elf_find_section(elf, places[i]);
		AUTO_FREE uint8_t *bytes = NULL;

		if (!section)
			continue;
		TRY(go_section_read(elf, section, &bytes));
		if (find_structs(&(struct type_section){ cursor_over(bytes, section->size),
							 section->address },
				 layout))
			return NULL;
	}
	return error_create("this build of Go 1.%u does not describe its goroutines",
			    layout->minor);
}
