#include "symbols/die.h"

static struct error *failed(const struct dwarf_unit *unit, Dwarf_Error failure)
{
	return error_wrap(libdwarf_error(libdwarf_handle(unit->session), failure), "%s",
			  unit->file->elf->name);
}

static struct error *find_die(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	Dwarf_Error failure = NULL;
	int status = DW_DLV_NO_ENTRY;

	*die = (struct die){ .unit = unit, .offset = offset };
	if (offset >= unit->root_offset && offset < cursor_left(&unit->bytes))
		status = dwarf_offdie_b(libdwarf_handle(unit->session), offset, true, &die->handle,
					&failure);
	if (status == DW_DLV_OK)
		status = dwarf_tag(die->handle, &die->tag, &failure);
	else
		die->handle = NULL;
	if (status == DW_DLV_ERROR)
		return failed(unit, failure);
	return status == DW_DLV_OK ? NULL : dwarf_file_damaged(unit->file, SECTION_INFO);
}

/* The other entries of a unit cannot be understood without these attributes of its root. */
static struct error *read_bases(struct dwarf_unit *unit)
{
	SCOPED(die) root = { 0 };
	struct form_value value;

	TRY(find_die(unit, unit->root_offset, &root));
	TRY(die_read(&root, DW_AT_str_offsets_base, &value));
	unit->string_offsets_base = value.number;
	TRY(die_read_either(&root, DW_AT_addr_base, DW_AT_GNU_addr_base, &value));
	unit->address_base = value.number;
	TRY(die_read(&root, DW_AT_rnglists_base, &value));
	unit->ranges_base = value.number;
	TRY(die_read(&root, DW_AT_low_pc, &value));
	TRY(unit_read_address(unit, value, &unit->base_address));
	unit->bases_known = true;
	return NULL;
}

static struct error *prepare(struct dwarf_unit *unit)
{
	TRY(unit_open(unit));
	return unit->bases_known ? NULL : read_bases(unit);
}

struct error *die_open(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	TRY(prepare(unit));
	return find_die(unit, offset, die);
}

struct error *die_open_root(struct dwarf_unit *unit, struct die *die)
{
	TRY(prepare(unit));
	return find_die(unit, unit->root_offset, die);
}

void die_deinit(struct die *die)
{
	if (die->handle)
		dwarf_dealloc_die(TAKE(die->handle));
}

static int decode(const struct die *die, Dwarf_Attribute attribute, struct form_value *value,
		  Dwarf_Error *failure)
{
	struct cursor bytes = die->unit->bytes;
	Dwarf_Signed constant = 0;
	Dwarf_Off offset = 0;
	Dwarf_Half form = 0;
	int status = dwarf_whatform(attribute, &form, failure);

	if (status != DW_DLV_OK)
		return status;
	if (form == DW_FORM_implicit_const) {
		status = dwarf_formsdata(attribute, &constant, failure);
		*value = (struct form_value){ .kind = VALUE_NUMBER, .number = (uint64_t)constant };
		return status;
	}
	status = dwarf_attr_offset(die->handle, attribute, &offset, failure);
	cursor_seek(&bytes, offset);
	*value = form_read(&bytes, form, &die->unit->encoding);
	return status == DW_DLV_OK && bytes.failed ? DW_DLV_NO_ENTRY : status;
}

struct error *die_read(const struct die *die, uint16_t attribute, struct form_value *value)
{
	Dwarf_Attribute found = NULL;
	Dwarf_Error failure = NULL;
	int status = dwarf_attr(die->handle, attribute, &found, &failure);

	*value = (struct form_value){ .kind = VALUE_ABSENT };
	if (status == DW_DLV_OK) {
		status = decode(die, found, value, &failure);
		dwarf_dealloc_attribute(found);
		if (status == DW_DLV_NO_ENTRY)
			return dwarf_file_damaged(die->unit->file, SECTION_INFO);
	}
	return status == DW_DLV_ERROR ? failed(die->unit, failure) : NULL;
}

struct error *die_read_either(const struct die *die, uint16_t attribute, uint16_t alternative,
			      struct form_value *value)
{
	TRY(die_read(die, attribute, value));
	return value->kind == VALUE_ABSENT ? die_read(die, alternative, value) : NULL;
}

struct error *die_follow(const struct die *die, struct form_value reference,
			 struct die_place *target)
{
	struct dwarf_file *file = die->unit->file;

	*target = (struct die_place){ .offset = reference.number };
	if (reference.kind == VALUE_UNIT_REFERENCE)
		target->unit = die->unit;
	if (reference.kind == VALUE_SUPPLEMENT_REFERENCE)
		file = file->supplement;
	else if (reference.kind != VALUE_FILE_REFERENCE)
		file = NULL;
	if (file) {
		TRY(unit_around(file, reference.number, &target->unit));
		target->offset -= target->unit->offset;
	}
	return NULL;
}
