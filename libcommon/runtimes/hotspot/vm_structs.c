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

/*
 * A member is Type.member, a constant is Type::name, and a type stands for its size. Where a field
 * has had several names, the first that the JVM knows counts.
 */
static const struct {
	enum vm_field field;
	const char *name;
} field_names[] = {
	{ VM_VERSION, "Abstract_VM_Version._vm_major_version" },
	{ VM_SECURITY_VERSION, "Abstract_VM_Version._vm_security_version" },
	{ VM_THREAD_COUNT, "Threads._number_of_threads" },
	{ VM_THREAD_LIST, "ThreadsSMRSupport._java_thread_list" },
	{ VM_THREAD_LIST, "Threads._thread_list" },
	{ VM_THREAD_NEXT, "JavaThread._next" },
	{ VM_INTERPRETER, "AbstractInterpreter._code" },
	{ VM_CALL_STUB_RETURN, "StubRoutines._call_stub_return_address" },
	{ VM_CODE_HEAPS, "CodeCache._heaps" },
	{ VM_CODE_HEAPS, "CodeCache._heap" },
	{ VM_ARRAY_LENGTH, "GrowableArrayBase._len" },
	{ VM_ARRAY_LENGTH, "GenericGrowableArray._len" },
	{ VM_ARRAY_DATA, "GrowableArray<int>._data" },
	{ VM_HEAP_MEMORY, "CodeHeap._memory" },
	{ VM_HEAP_SEGMENT_MAP, "CodeHeap._segmap" },
	{ VM_HEAP_SEGMENT_SHIFT, "CodeHeap._log2_segment_size" },
	{ VM_SPACE_LOW, "VirtualSpace._low" },
	{ VM_SPACE_HIGH, "VirtualSpace._high" },
	{ VM_SPACE_LIMIT, "VirtualSpace._high_boundary" },
	{ VM_BLOCK_SIZEOF, "HeapBlock" },
	{ VM_BLOCK_USED, "HeapBlock::Header._used" },
	{ VM_BLOB_NAME, "CodeBlob._name" },
	{ VM_BLOB_SIZE, "CodeBlob._size" },
	{ VM_BLOB_FRAME_SIZE, "CodeBlob._frame_size" },
	{ VM_BLOB_FRAME_COMPLETE, "CodeBlob._frame_complete_offset" },
	{ VM_BLOB_CODE, "CodeBlob._code_begin" },
	{ VM_BLOB_CODE, "CodeBlob._code_offset" },
	{ VM_BLOB_DATA, "CodeBlob._data_offset" },
	{ VM_BLOB_MUTABLE_DATA, "CodeBlob._mutable_data" },
	{ VM_BLOB_RELOCATION_SIZE, "CodeBlob._relocation_size" },
	{ VM_NMETHOD_METHOD, "CompiledMethod._method" },
	{ VM_NMETHOD_METHOD, "nmethod._method" },
	{ VM_NMETHOD_COMPILE_ID, "nmethod._compile_id" },
	{ VM_NMETHOD_VERIFIED_ENTRY, "nmethod._verified_entry_point" },
	{ VM_NMETHOD_VERIFIED_ENTRY, "nmethod._verified_entry_offset" },
	{ VM_NMETHOD_STUBS, "nmethod._stub_offset" },
	{ VM_NMETHOD_DEOPT_HANDLER, "CompiledMethod._deopt_handler_begin" },
	{ VM_NMETHOD_DEOPT_HANDLER, "nmethod._deopt_handler_offset" },
	{ VM_NMETHOD_DEOPT_HANDLER, "nmethod._deopt_handler_entry_offset" },
	{ VM_NMETHOD_DEOPT_HANDLER, "nmethod._deoptimize_offset" },
	{ VM_NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod._deopt_mh_handler_begin" },
	{ VM_NMETHOD_DEOPT_MH_HANDLER, "nmethod._deopt_mh_handler_offset" },
	{ VM_NMETHOD_DEOPT_MH_HANDLER, "nmethod._deoptimize_mh_offset" },
	{ VM_NMETHOD_ORIGINAL_PC, "nmethod._orig_pc_offset" },
	{ VM_NMETHOD_METADATA, "nmethod._metadata_offset" },
	{ VM_NMETHOD_IMMUTABLE_DATA, "nmethod._immutable_data" },
	{ VM_NMETHOD_PCS, "nmethod._scopes_pcs_offset" },
	{ VM_NMETHOD_PCS_END, "nmethod._dependencies_offset" },
	{ VM_NMETHOD_PCS_END, "nmethod._scopes_data_offset" },
	{ VM_NMETHOD_SCOPES, "CompiledMethod._scopes_data_begin" },
	{ VM_NMETHOD_SCOPES, "nmethod._scopes_data_offset" },
	{ VM_PC_DESC_SIZEOF, "PcDesc" },
	{ VM_PC_DESC_PC, "PcDesc._pc_offset" },
	{ VM_PC_DESC_SCOPE, "PcDesc._scope_decode_offset" },
	{ VM_QUEUE_BUFFER, "StubQueue._stub_buffer" },
	{ VM_QUEUE_END, "StubQueue._queue_end" },
	{ VM_CODELET_SIZE, "InterpreterCodelet._size" },
	{ VM_CODELET_DESCRIPTION, "InterpreterCodelet._description" },
	{ VM_METHOD_CONST, "Method._constMethod" },
	{ VM_CONST_METHOD_SIZEOF, "ConstMethod" },
	{ VM_CONST_METHOD_POOL, "ConstMethod._constants" },
	{ VM_CONST_METHOD_FLAGS, "ConstMethod._flags" },
	{ VM_CONST_METHOD_FLAGS, "ConstMethod._flags._flags" },
	{ VM_CONST_METHOD_HAS_LINES, "ConstMethod::_has_linenumber_table" },
	{ VM_CONST_METHOD_HAS_LINES, "ConstMethodFlags::_misc_has_linenumber_table" },
	{ VM_CONST_METHOD_CODE_SIZE, "ConstMethod._code_size" },
	{ VM_CONST_METHOD_NAME, "ConstMethod._name_index" },
	{ VM_POOL_SIZEOF, "ConstantPool" },
	{ VM_POOL_HOLDER, "ConstantPool._pool_holder" },
	{ VM_POOL_SOURCE_FILE, "ConstantPool._source_file_name_index" },
	{ VM_KLASS_SOURCE_FILE, "InstanceKlass._source_file_name_index" },
	{ VM_KLASS_NAME, "Klass._name" },
	{ VM_SYMBOL_LENGTH, "Symbol._length" },
	{ VM_SYMBOL_BODY, "Symbol._body" },
	{ VM_THREADS_LENGTH, "ThreadsList._length" },
	{ VM_THREADS_DATA, "ThreadsList._threads" },
	{ VM_THREAD_STACK_BASE, "JavaThread._stack_base" },
	{ VM_THREAD_STACK_BASE, "Thread._stack_base" },
	{ VM_THREAD_STACK_SIZE, "JavaThread._stack_size" },
	{ VM_THREAD_STACK_SIZE, "Thread._stack_size" },
	{ VM_THREAD_ANCHOR, "JavaThread._anchor" },
	{ VM_ANCHOR_SP, "JavaFrameAnchor._last_Java_sp" },
	{ VM_ANCHOR_FP, "JavaFrameAnchor._last_Java_fp" },
	{ VM_FLAGS, "JVMFlag.flags" },
	{ VM_FLAGS, "Flag.flags" },
	{ VM_FLAG_COUNT, "JVMFlag.numFlags" },
	{ VM_FLAG_COUNT, "Flag.numFlags" },
	{ VM_FLAG_SIZEOF, "JVMFlag" },
	{ VM_FLAG_SIZEOF, "Flag" },
	{ VM_FLAG_NAME, "JVMFlag._name" },
	{ VM_FLAG_NAME, "Flag._name" },
	{ VM_FLAG_ADDRESS, "JVMFlag._addr" },
	{ VM_FLAG_ADDRESS, "Flag._addr" },
	{ VM_OOP_BASE, "CompressedOops._narrow_oop._base" },
	{ VM_OOP_BASE, "CompressedOops._base" },
	{ VM_OOP_BASE, "Universe._narrow_oop._base" },
	{ VM_OOP_SHIFT, "CompressedOops._narrow_oop._shift" },
	{ VM_OOP_SHIFT, "CompressedOops._shift" },
	{ VM_OOP_SHIFT, "Universe._narrow_oop._shift" },
	{ VM_CLASS_BASE, "CompressedKlassPointers._narrow_klass._base" },
	{ VM_CLASS_BASE, "CompressedKlassPointers._base" },
	{ VM_CLASS_BASE, "Universe._narrow_klass._base" },
	{ VM_CLASS_SHIFT, "CompressedKlassPointers._narrow_klass._shift" },
	{ VM_CLASS_SHIFT, "CompressedKlassPointers._shift" },
	{ VM_CLASS_SHIFT, "Universe._narrow_klass._shift" },
	{ VM_KLASS_SUPER, "Klass._super" },
	{ VM_KLASS_LAYOUT, "Klass._layout_helper" },
	{ VM_KLASS_POOL, "InstanceKlass._constants" },
	{ VM_KLASS_FIELDS, "InstanceKlass._fields" },
	{ VM_KLASS_FIELDS, "InstanceKlass._fieldinfo_stream" },
	{ VM_KLASS_FIELD_COUNT, "InstanceKlass._java_fields_count" },
	{ VM_THREAD_NATIVE, "JavaThread._osthread" },
	{ VM_THREAD_NATIVE, "Thread._osthread" },
	{ VM_NATIVE_THREAD_ID, "OSThread._thread_id" },
	{ VM_THREAD_OBJECT, "JavaThread._threadObj" },
	{ VM_THREAD_PENDING_MONITOR, "JavaThread._current_pending_monitor" },
	{ VM_THREAD_PENDING_MONITOR, "Thread._current_pending_monitor" },
	{ VM_THREAD_OWNER_ID, "JavaThread._monitor_owner_id" },
	{ VM_THREAD_LOCK_STACK, "JavaThread._lock_stack" },
	{ VM_LOCK_STACK_TOP, "LockStack._top" },
	{ VM_LOCK_STACK_BASE, "LockStack._base[0]" },
	{ VM_MONITOR_OBJECT, "ObjectMonitor._object" },
	{ VM_MONITOR_OWNER, "ObjectMonitor._owner" },
	{ VM_MONITOR_STACK_LOCKER, "ObjectMonitor._stack_locker" },
	{ VM_Z_GLOBALS, "ZGlobalsForVMStructs._instance_p" },
	{ VM_Z_BAD_MASK, "ZGlobalsForVMStructs._ZPointerLoadBadMask" },
	{ VM_Z_SHIFT, "ZGlobalsForVMStructs._ZPointerLoadShift" },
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
			    (vm_has(vm, field) && vm->fields[field].row < i))
				continue;
			vm->fields[field].row = (uint16_t)i;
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
	if (!vm_has(vm, VM_THREAD_COUNT) || !vm_has(vm, VM_VERSION))
		read_tables(vm);
	return vm_read(vm, 0, VM_THREAD_COUNT) != 0;
}

/* Up to Java 8 HotSpot had numbers of its own, with no security level: 24 for Java 7, 25 for 8. */
static unsigned read_version(const struct vm_structs *vm)
{
	enum { JAVA_8 = 25 };
	unsigned major = (unsigned)vm_read(vm, 0, VM_VERSION);

	if (vm_has(vm, VM_SECURITY_VERSION))
		return major;
	return major == JAVA_8 ? 8 : major > JAVA_8 ? major : 0;
}

static void read_flags(struct vm_structs *vm)
{
	static const char *const names[FLAG_COUNT] = {
		[FLAG_NARROW_OOPS] = "UseCompressedOops",
		[FLAG_NARROW_CLASSES] = "UseCompressedClassPointers",
		[FLAG_COMPACT_HEADERS] = "UseCompactObjectHeaders",
		[FLAG_NON_SAFEPOINTS] = "DebugNonSafepoints",
		[FLAG_ZGC] = "UseZGC",
	};
	uint64_t flag = vm_read(vm, 0, VM_FLAGS);
	uint64_t count = MIN(vm_read(vm, 0, VM_FLAG_COUNT), MAX_ENTRIES);
	SCOPED(buffer) name = { 0 };

	vm->flags[FLAG_NARROW_CLASSES] = true; /* in a JVM that no longer has the flag */
	for (; count; count--, flag += vm_value(vm, VM_FLAG_SIZEOF), name.size = 0) {
		target_append_text(vm->memory, vm_read(vm, flag, VM_FLAG_NAME), MAX_NAME_SIZE,
				   &name);
		for (size_t i = 0; i < FLAG_COUNT; i++)
			if (!strcmp(buffer_text(&name), names[i]))
				vm->flags[i] =
					target_u8(vm->memory, vm_read(vm, flag, VM_FLAG_ADDRESS));
	}
}

struct error *vm_structs_load(struct vm_structs *vm)
{
	if (!has_started(vm))
		return NULL;
	/* The first reading may have met the tables half filled. */
	target_memory_forget(vm->memory);
	read_tables(vm);

	unsigned version = read_version(vm);

	if (!version)
		return error_create("cannot read a Java that is older than 8");
	for (size_t i = 0; i < COUNT_OF(field_names); i++) {
		enum vm_field field = field_names[i].field;

		if (field < VM_FIRST_OPTIONAL && !vm_has(vm, field))
			return error_create("cannot read this build of Java %u: its tables lack %s",
					    version, field_names[i].name);
		vm->lacks_optional |= field < VM_FIRST_VARIANT && !vm_has(vm, field);
	}
	read_flags(vm);
	vm->version = version;
	return NULL;
}

uint32_t vm_read_compressed(const struct vm_structs *vm, uint64_t *address)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6 };
	uint32_t excluded = vm->version >= 20; /* later versions never write a zero byte */
	uint32_t value = 0;

	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = target_u8(vm->memory, (*address)++);

		value += (byte - excluded) << (BITS_PER_BYTE * i);
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return value;
}
