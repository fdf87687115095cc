#include "runtimes/hotspot/jvm.h"

enum { MAX_ENTRIES = 4096, MAX_NAME_SIZE = 200, MAX_FIELD_NAMES = 4 };
enum { TYPES, CONSTANTS, MEMBERS }; /* in the order of reading: a member's size is its type's */
enum { COLUMN_NAME, COLUMN_VALUE, COLUMN_MEMBER, COLUMN_TYPE, COLUMN_IS_STATIC, COLUMN_ADDRESS };

static const struct {
	const char *kind;
	const char *columns[VM_COLUMN_COUNT];
} table_names[VM_TABLE_COUNT] = {
	[TYPES] = { "Type", { "TypeName", "Size" } },
	[CONSTANTS] = { "IntConstant", { "Name", "Value" } },
	[MEMBERS] = { "Struct",
		      { "TypeName", "Offset", "FieldName", "TypeString", "IsStatic", "Address" } },
};

#define NAMES(field, ...) [field] = { __VA_ARGS__ },

static const char *const field_names[VM_FIELD_COUNT][MAX_FIELD_NAMES] = { VM_FIELDS(NAMES) };

static struct error *find_variable(struct runtime_image *image, const char *kind, const char *what,
				   const char *suffix, uint64_t *address)
{
	AUTO_FREE char *name = text_format("gHotSpotVM%s%s%s", kind, what, suffix);

	*address = runtime_image_symbol(image, name).start;
	return *address ? NULL : error_create("%s does not export %s", image->path, name);
}

struct error *jvm_init(struct jvm *jvm, struct runtime_image *image)
{
	for (size_t i = 0; i < VM_TABLE_COUNT; i++) {
		const char *const *columns = table_names[i].columns;
		AUTO_FREE char *entry = text_format("%sEntry", table_names[i].kind);
		struct vm_table *table = &jvm->tables[i];

		TRY(find_variable(image, table_names[i].kind, "s", "", &table->entries));
		TRY(find_variable(image, entry, "Array", "Stride", &table->stride));
		for (size_t j = 0; j < VM_COLUMN_COUNT && columns[j]; j++)
			TRY(find_variable(image, entry, columns[j], "Offset", &table->columns[j]));
	}
	return NULL;
}

struct vm_row {
	struct target_memory *memory;
	const struct vm_table *table;
	uint64_t address;
};

static uint64_t read_column(const struct vm_row *row, size_t column, size_t size)
{
	uint64_t offset = target_u64(row->memory, row->table->columns[column]);

	return target_integer(row->memory, row->address + offset, size);
}

static bool append_column(const struct vm_row *row, size_t column, struct buffer *text)
{
	return target_append_text(row->memory, read_column(row, column, sizeof(uint64_t)),
				  MAX_NAME_SIZE, text);
}

/* Pointer types are not in the table of types, and neither is every const form of a type. */
static uint8_t member_size(const struct vm_row *row, struct dictionary *entries)
{
	SCOPED(buffer) text = { 0 };

	append_column(row, COLUMN_TYPE, &text);
	const char *name = buffer_text(&text);

	if (text_has_prefix(name, "const "))
		name += strlen("const ");
	const struct vm_entry *type = dictionary_at_text(entries, name)->constant;

	return (uint8_t)(type && type->value ? MIN(type->value, sizeof(uint64_t)) :
					       sizeof(uint64_t));
}

static uint64_t row_value(const struct vm_row *row, size_t table)
{
	if (table == CONSTANTS)
		return read_column(row, COLUMN_VALUE, sizeof(uint32_t));
	bool is_static = table == MEMBERS && read_column(row, COLUMN_IS_STATIC, sizeof(uint32_t));

	return read_column(row, is_static ? COLUMN_ADDRESS : COLUMN_VALUE, sizeof(uint64_t));
}

/* Adds to `entries` a `struct vm_entry` for each name. */
static void read_table(struct jvm *jvm, size_t table, struct dictionary *entries)
{
	struct vm_row row = { jvm->runtime.memory, &jvm->tables[table], 0 };
	uint64_t stride = vm_word(jvm, row.table->stride);
	SCOPED(buffer) name = { 0 };

	row.address = vm_word(jvm, row.table->entries);
	for (size_t count = 0; count < MAX_ENTRIES; count++, row.address += stride) {
		name.size = 0;
		if (!append_column(&row, COLUMN_NAME, &name))
			break;
		if (table == MEMBERS) {
			buffer_add_byte(&name, '.');
			append_column(&row, COLUMN_MEMBER, &name);
		}
		struct vm_entry entry = { row_value(&row, table),
					  table == MEMBERS ? member_size(&row, entries) : 0, true };

		dictionary_at_text(entries, buffer_text(&name))->constant =
			arena_copy(&entries->arena, &entry, sizeof(entry));
	}
}

static void read_tables(struct jvm *jvm)
{
	SCOPED(dictionary) entries = { 0 };

	for (size_t i = 0; i < VM_TABLE_COUNT; i++)
		read_table(jvm, i, &entries);
	for (size_t field = 0; field < VM_FIELD_COUNT; field++) {
		const char *const *names = field_names[field];
		const struct vm_entry *entry = NULL;

		for (size_t i = 0; !entry && i < MAX_FIELD_NAMES && names[i]; i++)
			entry = dictionary_at_text(&entries, names[i])->constant;
		jvm->fields[field] = entry ? *entry : (struct vm_entry){ 0 };
	}
}

static bool has_started(struct jvm *jvm)
{
	if (!vm_has(jvm, VM_THREAD_COUNT) || !vm_has(jvm, VM_VERSION))
		read_tables(jvm);
	return vm_read(jvm, 0, VM_THREAD_COUNT) != 0;
}

/* Up to Java 8 HotSpot had numbers of its own, with no security level: 24 for Java 7, 25 for 8. */
static unsigned read_version(const struct jvm *jvm)
{
	enum { JAVA_8 = 25 };
	unsigned major = (unsigned)vm_read(jvm, 0, VM_VERSION);

	if (vm_has(jvm, VM_SECURITY_VERSION))
		return major;
	return major == JAVA_8 ? 8 : major > JAVA_8 ? major : 0;
}

static void read_flags(struct jvm *jvm)
{
	static const char *const names[FLAG_COUNT] = {
		[FLAG_NARROW_OOPS] = "UseCompressedOops",
		[FLAG_NARROW_CLASSES] = "UseCompressedClassPointers",
		[FLAG_COMPACT_HEADERS] = "UseCompactObjectHeaders",
		[FLAG_NON_SAFEPOINTS] = "DebugNonSafepoints",
		[FLAG_ZGC] = "UseZGC",
	};
	uint64_t flag = vm_read(jvm, 0, VM_FLAGS);
	uint64_t count = MIN(vm_read(jvm, 0, VM_FLAG_COUNT), MAX_ENTRIES);
	SCOPED(buffer) name = { 0 };

	jvm->flags[FLAG_NARROW_CLASSES] = true; /* in a JVM that no longer has the flag */
	for (; count; count--, flag += vm_value(jvm, VM_FLAG_SIZEOF), name.size = 0) {
		target_append_text(jvm->runtime.memory, vm_read(jvm, flag, VM_FLAG_NAME),
				   MAX_NAME_SIZE, &name);
		for (size_t i = 0; i < FLAG_COUNT; i++)
			if (!strcmp(buffer_text(&name), names[i]))
				jvm->flags[i] = target_u8(jvm->runtime.memory,
							  vm_read(jvm, flag, VM_FLAG_ADDRESS));
	}
}

static void add_heap(struct jvm *jvm, uint64_t heap)
{
	uint64_t space = heap + vm_value(jvm, VM_HEAP_MEMORY);
	uint64_t start = vm_read(jvm, space, VM_SPACE_LOW);

	jvm->heaps[jvm->heap_count++] = (struct code_heap){
		space,
		start,
		vm_read(jvm, heap + vm_value(jvm, VM_HEAP_SEGMENT_MAP), VM_SPACE_LOW),
		vm_read(jvm, heap, VM_HEAP_SEGMENT_SHIFT) % 64,
	};
	jvm->code_cache.start = MIN(jvm->code_cache.start, start);
	jvm->code_cache.end = MAX(jvm->code_cache.end, vm_read(jvm, space, VM_SPACE_LIMIT));
}

static void read_heaps(struct jvm *jvm)
{
	uint64_t heaps = vm_read(jvm, 0, VM_CODE_HEAPS);

	jvm->code_cache.start = UINT64_MAX;
	if (jvm->version == 8) {
		add_heap(jvm, heaps); /* it has only one, and no array */
		return;
	}
	for (size_t i = 0; i < MAX_CODE_HEAPS && i < vm_read(jvm, heaps, VM_ARRAY_LENGTH); i++)
		add_heap(jvm, vm_word(jvm, vm_read(jvm, heaps, VM_ARRAY_DATA) + i * sizeof(heaps)));
}

static struct error *load(struct jvm *jvm)
{
	/* The first reading may have met the tables half filled. */
	target_memory_forget(jvm->runtime.memory);
	read_tables(jvm);

	unsigned version = read_version(jvm);

	if (!version)
		return error_create("cannot read a Java that is older than 8");
	for (unsigned field = 0; field < FIRST_VARIANT_FIELD; field++) {
		if (field < FIRST_OPTIONAL_FIELD && !vm_has(jvm, field))
			return error_create("cannot read this build of Java %u: its tables lack %s",
					    version, field_names[field][0]);
		jvm->lacks_optional |= !vm_has(jvm, field);
	}
	jvm->version = version;
	read_flags(jvm);
	read_heaps(jvm);
	return NULL;
}

bool jvm_is_ready(struct jvm *jvm)
{
	if (!jvm->version && !jvm->runtime.refusal && has_started(jvm))
		jvm->runtime.refusal = load(jvm);
	return jvm->version;
}

uint32_t vm_read_compressed(const struct jvm *jvm, uint64_t *address)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6 };
	uint32_t excluded = jvm->version >= 20; /* later versions never write a zero byte */
	uint32_t value = 0;

	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = target_u8(jvm->runtime.memory, (*address)++);

		value += (byte - excluded) << (BITS_PER_BYTE * i);
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return value;
}
