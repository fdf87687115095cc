#include "runtimes/hotspot/vm_structs.h"

enum { MAX_ENTRIES = 4096, MAX_NAME_SIZE = 200 };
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

/* A bit for each version that has been tested. The tables give offsets, but not meanings. */
enum { JDK17 = 1 << 17, JDK21 = 1 << 21, JDK25 = 1 << 25, ALL = JDK17 | JDK21 | JDK25 };

/* A member is Type.member, a constant is Type::name, and a type stands for its size. */
static const struct {
	enum vm_field field;
	unsigned versions;
	const char *name;
} field_names[] = {
	{ VM_VERSION, ALL, "Abstract_VM_Version._vm_major_version" },
	{ VM_THREAD_COUNT, ALL, "Threads._number_of_threads" },
	{ VM_THREAD_LIST, ALL, "ThreadsSMRSupport._java_thread_list" },
	{ VM_INTERPRETER, ALL, "AbstractInterpreter._code" },
	{ VM_CALL_STUB_RETURN, ALL, "StubRoutines._call_stub_return_address" },
	{ VM_CODE_LOW, ALL, "CodeCache._low_bound" },
	{ VM_CODE_HIGH, ALL, "CodeCache._high_bound" },
	{ VM_CODE_HEAPS, ALL, "CodeCache._heaps" },
	{ VM_ARRAY_LENGTH, ALL, "GrowableArrayBase._len" },
	{ VM_ARRAY_DATA, ALL, "GrowableArray<int>._data" },
	{ VM_HEAP_MEMORY, ALL, "CodeHeap._memory" },
	{ VM_HEAP_SEGMENT_MAP, ALL, "CodeHeap._segmap" },
	{ VM_HEAP_SEGMENT_SHIFT, ALL, "CodeHeap._log2_segment_size" },
	{ VM_SPACE_LOW, ALL, "VirtualSpace._low" },
	{ VM_SPACE_HIGH, ALL, "VirtualSpace._high" },
	{ VM_BLOCK_SIZEOF, ALL, "HeapBlock" },
	{ VM_BLOCK_USED, ALL, "HeapBlock::Header._used" },
	{ VM_BLOB_NAME, ALL, "CodeBlob._name" },
	{ VM_BLOB_SIZE, ALL, "CodeBlob._size" },
	{ VM_BLOB_FRAME_SIZE, ALL, "CodeBlob._frame_size" },
	{ VM_BLOB_FRAME_COMPLETE, ALL, "CodeBlob._frame_complete_offset" },
	{ VM_BLOB_CODE, JDK17 | JDK21, "CodeBlob._code_begin" },
	{ VM_BLOB_CODE, JDK25, "CodeBlob._code_offset" },
	{ VM_BLOB_MUTABLE_DATA, JDK25, "CodeBlob._mutable_data" },
	{ VM_BLOB_RELOCATION_SIZE, JDK25, "CodeBlob._relocation_size" },
	{ VM_NMETHOD_METHOD, JDK17 | JDK21, "CompiledMethod._method" },
	{ VM_NMETHOD_METHOD, JDK25, "nmethod._method" },
	{ VM_NMETHOD_COMPILE_ID, ALL, "nmethod._compile_id" },
	{ VM_NMETHOD_VERIFIED_ENTRY, JDK17 | JDK21, "nmethod._verified_entry_point" },
	{ VM_NMETHOD_VERIFIED_ENTRY, JDK25, "nmethod._verified_entry_offset" },
	{ VM_NMETHOD_STUBS, ALL, "nmethod._stub_offset" },
	{ VM_NMETHOD_DEOPT_HANDLER, JDK17 | JDK21, "CompiledMethod._deopt_handler_begin" },
	{ VM_NMETHOD_DEOPT_HANDLER, JDK25, "nmethod._deopt_handler_offset" },
	{ VM_NMETHOD_DEOPT_MH_HANDLER, JDK17 | JDK21, "CompiledMethod._deopt_mh_handler_begin" },
	{ VM_NMETHOD_DEOPT_MH_HANDLER, JDK25, "nmethod._deopt_mh_handler_offset" },
	{ VM_NMETHOD_ORIGINAL_PC, ALL, "nmethod._orig_pc_offset" },
	{ VM_NMETHOD_METADATA, JDK17 | JDK21, "nmethod._metadata_offset" },
	{ VM_NMETHOD_IMMUTABLE_DATA, JDK25, "nmethod._immutable_data" },
	{ VM_NMETHOD_PCS, ALL, "nmethod._scopes_pcs_offset" },
	{ VM_NMETHOD_PCS_END, JDK17 | JDK21, "nmethod._dependencies_offset" },
	{ VM_NMETHOD_PCS_END, JDK25, "nmethod._scopes_data_offset" },
	{ VM_NMETHOD_SCOPES, JDK17 | JDK21, "CompiledMethod._scopes_data_begin" },
	{ VM_NMETHOD_SCOPES, JDK25, "nmethod._scopes_data_offset" },
	{ VM_PC_DESC_SIZEOF, ALL, "PcDesc" },
	{ VM_PC_DESC_PC, ALL, "PcDesc._pc_offset" },
	{ VM_PC_DESC_SCOPE, ALL, "PcDesc._scope_decode_offset" },
	{ VM_QUEUE_BUFFER, ALL, "StubQueue._stub_buffer" },
	{ VM_QUEUE_END, ALL, "StubQueue._queue_end" },
	{ VM_CODELET_SIZE, ALL, "InterpreterCodelet._size" },
	{ VM_CODELET_DESCRIPTION, ALL, "InterpreterCodelet._description" },
	{ VM_METHOD_CONST, ALL, "Method._constMethod" },
	{ VM_CONST_METHOD_SIZEOF, ALL, "ConstMethod" },
	{ VM_CONST_METHOD_POOL, ALL, "ConstMethod._constants" },
	{ VM_CONST_METHOD_FLAGS, JDK17, "ConstMethod._flags" },
	{ VM_CONST_METHOD_FLAGS, JDK21 | JDK25, "ConstMethod._flags._flags" },
	{ VM_CONST_METHOD_HAS_LINES, JDK17, "ConstMethod::_has_linenumber_table" },
	{ VM_CONST_METHOD_HAS_LINES, JDK21 | JDK25,
	  "ConstMethodFlags::_misc_has_linenumber_table" },
	{ VM_CONST_METHOD_CODE_SIZE, ALL, "ConstMethod._code_size" },
	{ VM_CONST_METHOD_NAME, ALL, "ConstMethod._name_index" },
	{ VM_POOL_SIZEOF, ALL, "ConstantPool" },
	{ VM_POOL_HOLDER, ALL, "ConstantPool._pool_holder" },
	{ VM_POOL_SOURCE_FILE, ALL, "ConstantPool._source_file_name_index" },
	{ VM_KLASS_NAME, ALL, "Klass._name" },
	{ VM_SYMBOL_LENGTH, ALL, "Symbol._length" },
	{ VM_SYMBOL_BODY, ALL, "Symbol._body" },
	{ VM_THREADS_LENGTH, ALL, "ThreadsList._length" },
	{ VM_THREADS_DATA, ALL, "ThreadsList._threads" },
	{ VM_THREAD_STACK_BASE, ALL, "JavaThread._stack_base" },
	{ VM_THREAD_STACK_SIZE, ALL, "JavaThread._stack_size" },
	{ VM_THREAD_ANCHOR, ALL, "JavaThread._anchor" },
	{ VM_ANCHOR_SP, ALL, "JavaFrameAnchor._last_Java_sp" },
	{ VM_ANCHOR_FP, ALL, "JavaFrameAnchor._last_Java_fp" },
	{ VM_FLAGS, ALL, "JVMFlag.flags" },
	{ VM_FLAG_COUNT, ALL, "JVMFlag.numFlags" },
	{ VM_FLAG_SIZEOF, ALL, "JVMFlag" },
	{ VM_FLAG_NAME, ALL, "JVMFlag._name" },
	{ VM_FLAG_ADDRESS, ALL, "JVMFlag._addr" },
	{ VM_OOP_BASE, JDK17 | JDK21, "CompressedOops._narrow_oop._base" },
	{ VM_OOP_BASE, JDK25, "CompressedOops._base" },
	{ VM_OOP_SHIFT, JDK17 | JDK21, "CompressedOops._narrow_oop._shift" },
	{ VM_OOP_SHIFT, JDK25, "CompressedOops._shift" },
	{ VM_CLASS_BASE, JDK17 | JDK21, "CompressedKlassPointers._narrow_klass._base" },
	{ VM_CLASS_BASE, JDK25, "CompressedKlassPointers._base" },
	{ VM_CLASS_SHIFT, JDK17 | JDK21, "CompressedKlassPointers._narrow_klass._shift" },
	{ VM_CLASS_SHIFT, JDK25, "CompressedKlassPointers._shift" },
	{ VM_KLASS_SUPER, ALL, "Klass._super" },
	{ VM_KLASS_POOL, ALL, "InstanceKlass._constants" },
	{ VM_KLASS_FIELDS, JDK17, "InstanceKlass._fields" },
	{ VM_KLASS_FIELDS, JDK21 | JDK25, "InstanceKlass._fieldinfo_stream" },
	{ VM_KLASS_FIELD_COUNT, JDK17, "InstanceKlass._java_fields_count" },
	{ VM_THREAD_NATIVE, JDK17 | JDK21, "JavaThread._osthread" },
	{ VM_THREAD_NATIVE, JDK25, "Thread._osthread" },
	{ VM_NATIVE_THREAD_ID, ALL, "OSThread._thread_id" },
	{ VM_THREAD_OBJECT, ALL, "JavaThread._threadObj" },
	{ VM_THREAD_PENDING_MONITOR, ALL, "JavaThread._current_pending_monitor" },
	{ VM_THREAD_OWNER_ID, JDK25, "JavaThread._monitor_owner_id" },
	{ VM_THREAD_LOCK_STACK, JDK21 | JDK25, "JavaThread._lock_stack" },
	{ VM_LOCK_STACK_TOP, JDK21 | JDK25, "LockStack._top" },
	{ VM_LOCK_STACK_BASE, JDK21 | JDK25, "LockStack._base[0]" },
	{ VM_MONITOR_OBJECT, ALL, "ObjectMonitor._object" },
	{ VM_MONITOR_OWNER, ALL, "ObjectMonitor._owner" },
	{ VM_MONITOR_STACK_LOCKER, JDK25, "ObjectMonitor._stack_locker" },
};

static struct error *find_variable(struct runtime_image *image, const char *kind, const char *what,
				   const char *suffix, uint64_t *address)
{
	AUTO_FREE char *name = text_format("gHotSpotVM%s%s%s", kind, what, suffix);

	*address = runtime_image_symbol(image, name).start;
	return *address ? NULL : error_create("%s does not export %s", image->path, name);
}

struct error *vm_structs_init(struct vm_structs *vm, struct runtime_image *image)
{
	for (size_t i = 0; i < VM_TABLE_COUNT; i++) {
		const char *const *columns = table_names[i].columns;
		AUTO_FREE char *entry = text_format("%sEntry", table_names[i].kind);
		struct vm_table *table = &vm->tables[i];

		TRY(find_variable(image, table_names[i].kind, "s", "", &table->entries));
		TRY(find_variable(image, entry, "Array", "Stride", &table->stride));
		for (size_t j = 0; j < VM_COLUMN_COUNT && columns[j]; j++)
			TRY(find_variable(image, entry, columns[j], "Offset", &table->columns[j]));
	}
	return NULL;
}

/* One row of a table. */
struct vm_entry {
	struct target_memory *memory;
	const struct vm_table *table;
	uint64_t address;
};

static uint64_t read_column(const struct vm_entry *entry, size_t column, size_t size)
{
	uint64_t offset = target_u64(entry->memory, entry->table->columns[column]);

	return target_integer(entry->memory, entry->address + offset, size);
}

static bool append_column(const struct vm_entry *entry, size_t column, struct buffer *text)
{
	return target_append_text(entry->memory, read_column(entry, column, sizeof(uint64_t)),
				  MAX_NAME_SIZE, text);
}

/* Pointer types are not in the table of types, and neither is every const form of a type. */
static uint8_t member_size(const struct vm_entry *entry, struct dictionary *type_sizes)
{
	SCOPED(buffer) type = { 0 };

	append_column(entry, COLUMN_TYPE, &type);
	const char *name = buffer_text(&type);

	if (text_has_prefix(name, "const "))
		name += strlen("const ");
	uint64_t size = dictionary_at_text(type_sizes, name)->number;

	return (uint8_t)(size && size < sizeof(uint64_t) ? size : sizeof(uint64_t));
}

static uint64_t entry_value(const struct vm_entry *entry, size_t table)
{
	if (table == CONSTANTS)
		return read_column(entry, COLUMN_VALUE, sizeof(uint32_t));
	bool is_static = table == MEMBERS && read_column(entry, COLUMN_IS_STATIC, sizeof(uint32_t));

	return read_column(entry, is_static ? COLUMN_ADDRESS : COLUMN_VALUE, sizeof(uint64_t));
}

static void read_table(struct vm_structs *vm, size_t table, struct dictionary *type_sizes)
{
	struct vm_entry entry = { vm->memory, &vm->tables[table], 0 };
	uint64_t stride = target_u64(vm->memory, entry.table->stride);
	SCOPED(buffer) name = { 0 };

	entry.address = target_u64(vm->memory, entry.table->entries);
	for (size_t count = 0; count < MAX_ENTRIES; count++, entry.address += stride) {
		name.size = 0;
		if (!append_column(&entry, COLUMN_NAME, &name))
			break;
		if (table == MEMBERS) {
			buffer_add_byte(&name, '.');
			append_column(&entry, COLUMN_MEMBER, &name);
		}
		const char *text = buffer_text(&name);
		uint64_t value = entry_value(&entry, table);

		if (table == TYPES)
			dictionary_at_text(type_sizes, text)->number = value;
		for (size_t i = 0; i < COUNT_OF(field_names); i++) {
			enum vm_field field = field_names[i].field;

			if (strcmp(text, field_names[i].name) != 0 ||
			    !(field_names[i].versions & (vm->version ? 1U << vm->version : ALL)))
				continue;
			vm->fields[field].value = value;
			vm->fields[field].size =
				table == MEMBERS ? member_size(&entry, type_sizes) : 0;
			vm->fields[field].is_known = true;
		}
	}
}

static void read_tables(struct vm_structs *vm)
{
	SCOPED(dictionary) type_sizes = { 0 };

	memset(vm->fields, 0, sizeof(vm->fields));
	for (size_t i = 0; i < VM_TABLE_COUNT; i++)
		read_table(vm, i, &type_sizes);
}

static bool has_started(struct vm_structs *vm)
{
	if (!vm->fields[VM_THREAD_COUNT].is_known || !vm->fields[VM_VERSION].is_known)
		read_tables(vm);
	return vm_read(vm, 0, VM_THREAD_COUNT) != 0;
}

struct error *vm_structs_load(struct vm_structs *vm)
{
	if (!has_started(vm))
		return NULL;
	uint64_t version = vm_read(vm, 0, VM_VERSION);

	if (version >= 32 || !(ALL >> version & 1))
		return error_create("cannot read Java %u: the known versions are 17, 21 and 25",
				    (unsigned)version);
	/* The first reading may have met the tables half filled. */
	target_memory_forget(vm->memory);
	vm->version = (unsigned)version;
	read_tables(vm);
	for (size_t i = 0; i < COUNT_OF(field_names); i++) {
		enum vm_field field = field_names[i].field;
		bool is_missing =
			field_names[i].versions >> version & 1 && !vm->fields[field].is_known;

		vm->lacks_optional |= is_missing;
		if (is_missing && field < VM_FIRST_OPTIONAL) {
			vm->version = 0;
			return error_create("cannot read this build of Java %u: its tables lack %s",
					    (unsigned)version, field_names[i].name);
		}
	}
	return NULL;
}

uint32_t vm_read_compressed(const struct vm_structs *vm, uint64_t *address)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6 };
	uint32_t excluded = vm->version >= 21; /* later versions never write a zero byte */
	uint32_t value = 0;

	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = target_u8(vm->memory, (*address)++);

		value += (byte - excluded) << (BITS_PER_BYTE * i);
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return value;
}
