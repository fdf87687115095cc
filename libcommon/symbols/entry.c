#include "symbols/entry.h"

static struct error *failed(const struct unit *unit, Dwarf_Error failure)
{
	return error_wrap(libdwarf_error(libdwarf_handle(unit->session), failure), "%s",
			  unit->file->elf->name);
}

static struct error *find_entry(struct unit *unit, uint64_t offset, struct entry *entry)
{
	Dwarf_Error failure = NULL;
	int status = DW_DLV_NO_ENTRY;

	*entry = (struct entry){ .unit = unit };
	if (offset >= unit->root_offset && offset < cursor_left(&unit->bytes))
		status = dwarf_offdie_b(libdwarf_handle(unit->session), offset, true,
					&entry->handle, &failure);
	if (status == DW_DLV_OK)
		status = dwarf_tag(entry->handle, &entry->tag, &failure);
	else
		entry->handle = NULL;
	if (status == DW_DLV_ERROR)
		return failed(unit, failure);
	return status == DW_DLV_OK ? NULL : dwarf_file_damaged(unit->file, SECTION_INFO);
}

/* The other entries of a unit cannot be understood without these attributes of its root. */
static struct error *read_bases(struct unit *unit)
{
	SCOPED(entry) root = { 0 };
	struct value value;

	TRY(find_entry(unit, unit->root_offset, &root));
	TRY(entry_read(&root, DW_AT_str_offsets_base, &value));
	unit->string_offsets_base = value.number;
	TRY(entry_read_either(&root, DW_AT_addr_base, DW_AT_GNU_addr_base, &value));
	unit->address_base = value.number;
	TRY(entry_read(&root, DW_AT_rnglists_base, &value));
	unit->ranges_base = value.number;
	TRY(entry_read(&root, DW_AT_low_pc, &value));
	TRY(unit_read_address(unit, value, &unit->base_address));
	unit->bases_known = true;
	return NULL;
}

static struct error *prepare(struct unit *unit)
{
	TRY(unit_open(unit));
	return unit->bases_known ? NULL : read_bases(unit);
}

struct error *entry_open(struct unit *unit, uint64_t offset, struct entry *entry)
{
	TRY(prepare(unit));
	return find_entry(unit, offset, entry);
}

struct error *entry_open_root(struct unit *unit, struct entry *entry)
{
	TRY(prepare(unit));
	return find_entry(unit, unit->root_offset, entry);
}

void entry_deinit(struct entry *entry)
{
	if (entry->handle)
		dwarf_dealloc_die(TAKE(entry->handle));
}

static int decode(const struct entry *entry, Dwarf_Attribute attribute, struct value *value,
		  Dwarf_Error *failure)
{
	struct cursor bytes = entry->unit->bytes;
	Dwarf_Signed constant = 0;
	Dwarf_Off offset = 0;
	Dwarf_Half form = 0;
	int status = dwarf_whatform(attribute, &form, failure);

	if (status != DW_DLV_OK)
		return status;
	if (form == DW_FORM_implicit_const) {
		status = dwarf_formsdata(attribute, &constant, failure);
		*value = (struct value){ .kind = VALUE_NUMBER, .number = (uint64_t)constant };
		return status;
	}
	status = dwarf_attr_offset(entry->handle, attribute, &offset, failure);
	cursor_seek(&bytes, offset);
	*value = form_read(&bytes, form, &entry->unit->encoding);
	return status == DW_DLV_OK && bytes.failed ? DW_DLV_NO_ENTRY : status;
}

struct error *entry_read(const struct entry *entry, uint16_t attribute, struct value *value)
{
	Dwarf_Attribute found = NULL;
	Dwarf_Error failure = NULL;
	int status = dwarf_attr(entry->handle, attribute, &found, &failure);

	*value = (struct value){ .kind = VALUE_ABSENT };
	if (status == DW_DLV_OK) {
		status = decode(entry, found, value, &failure);
		dwarf_dealloc_attribute(found);
		if (status == DW_DLV_NO_ENTRY)
			return dwarf_file_damaged(entry->unit->file, SECTION_INFO);
	}
	return status == DW_DLV_ERROR ? failed(entry->unit, failure) : NULL;
}

struct error *entry_read_either(const struct entry *entry, uint16_t attribute, uint16_t alternative,
				struct value *value)
{
	TRY(entry_read(entry, attribute, value));
	return value->kind == VALUE_ABSENT ? entry_read(entry, alternative, value) : NULL;
}
