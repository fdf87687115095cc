/* The layouts are in DWARF 5, section 6.4.1, and the Linux Standard Base, "Exception Frames". */
#include "unwind/cfi_entry.h"

#include <dwarf.h>

enum { POINTER_FORMAT = 0x0f, POINTER_BASE = 0x70, MAX_AUGMENTATION_SIZE = 16 };

struct entry {
	struct cursor rest; /* after the id; its offsets are those of the section */
	bool is_cie;
	uint64_t cie_offset; /* of an FDE */
};

/* How a CIE says that its FDEs are laid out. */
struct fde_layout {
	uint8_t pointer_encoding;
	bool has_augmentation;
};

static uint64_t read_number(struct cursor *cursor, unsigned format)
{
	switch (format) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)cursor_signed(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_signed(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
	uint64_t place = address + cursor_offset(cursor);
	uint64_t number = read_number(cursor, encoding & POINTER_FORMAT);

	switch (encoding & POINTER_BASE) {
	case DW_EH_PE_absptr:
		return number;
	case DW_EH_PE_pcrel:
		return place + number;
	case DW_EH_PE_datarel:
		return address + number;
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static bool read_entry(const struct cfi_section *section, uint64_t offset, struct entry *entry)
{
	struct cursor cursor = section->bytes;

	cursor_seek(&cursor, offset);
	uint64_t length = cursor_u32(&cursor);
	bool wide = length == UINT32_MAX && section->is_debug_frame;

	if (length == UINT32_MAX)
		length = cursor_u64(&cursor);
	if (length > cursor_left(&cursor))
		return false;
	cursor.end = cursor.next + length;
	uint64_t place = cursor_offset(&cursor);
	uint64_t id = cursor_fixed(&cursor, wide ? 8 : 4);

	if (section->is_debug_frame)
		*entry = (struct entry){ cursor, id == (wide ? UINT64_MAX : UINT32_MAX), id };
	else
		*entry = (struct entry){ cursor, id == 0, place - id };
	return !cursor.failed;
}

bool cfi_skip_entry(const struct cfi_section *section, uint64_t *offset)
{
	struct entry entry;

	if (!read_entry(section, *offset, &entry))
		return false;
	*offset = cursor_offset(&entry.rest) + cursor_left(&entry.rest);
	return true;
}

static bool read_augmentation(struct cursor *cie, const char *letters, struct fde *fde,
			      struct fde_layout *layout)
{
	*layout = (struct fde_layout){ DW_EH_PE_absptr, letters[0] == 'z' };
	if (!layout->has_augmentation)
		return letters[0] == '\0';
	struct cursor data = cursor_slice(cie, cursor_uleb(cie));

	for (size_t i = 1; letters[i]; i++) {
		if (letters[i] == 'R')
			layout->pointer_encoding = cursor_u8(&data);
		else if (letters[i] == 'P')
			read_number(&data, cursor_u8(&data) & POINTER_FORMAT);
		else if (letters[i] == 'L')
			cursor_u8(&data);
		else if (letters[i] == 'S')
			fde->signal_frame = true;
		/* On aarch64 these tell of the signing key and of memory tags. */
		else if (letters[i] != 'B' && letters[i] != 'G')
			return false;
	}
	return !data.failed;
}

static bool read_cie(const struct cfi_section *section, uint64_t offset, struct fde *fde,
		     struct fde_layout *layout)
{
	char letters[MAX_AUGMENTATION_SIZE] = "";
	struct entry entry;

	if (!read_entry(section, offset, &entry) || !entry.is_cie)
		return false;
	struct cursor *cie = &entry.rest;
	uint8_t version = cursor_u8(cie);

	/* Every FDE comes back to its CIE, so an endless string must not be measured each time. */
	for (size_t i = 0; (letters[i] = (char)cursor_u8(cie)); i++)
		if (i + 1 == sizeof(letters))
			return false;
	if (version != 1 && version != 3 && version != 4)
		return false;
	/* A byte for the size of an address, and one for that of a segment selector. */
	if (version == 4 && cursor_u16(cie) != sizeof(uint64_t))
		return false;
	fde->code_alignment = cursor_uleb(cie);
	fde->data_alignment = cursor_sleb(cie);
	fde->return_column = version == 1 ? cursor_u8(cie) : cursor_uleb(cie);
	if (!read_augmentation(cie, letters, fde, layout))
		return false;
	fde->initial_instructions = cursor_slice(cie, cursor_left(cie));
	return !cie->failed;
}

bool cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde)
{
	struct fde_layout layout;
	struct entry entry;

	*fde = (struct fde){ 0 };
	if (!read_entry(section, offset, &entry) || entry.is_cie ||
	    !read_cie(section, entry.cie_offset, fde, &layout))
		return false;
	fde->start = cfi_read_pointer(&entry.rest, layout.pointer_encoding, section->address);
	fde->size = read_number(&entry.rest, layout.pointer_encoding & POINTER_FORMAT);
	if (layout.has_augmentation)
		cursor_bytes(&entry.rest, cursor_uleb(&entry.rest));
	fde->instructions = cursor_slice(&entry.rest, cursor_left(&entry.rest));
	return !entry.rest.failed;
}
