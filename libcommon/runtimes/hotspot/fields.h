/* What we look up in the gHotSpotVM* tables, which HotSpot exports for debuggers. */
#pragma once

/*
 * Our name for each, and then those that it has had in HotSpot. The first that the JVM knows
 * counts. A member is Type.member, a constant is Type::name, and a type stands for its size.
 */
/* clang-format off */
#define VM_FIELDS(FIELD) \
	FIELD(VM_VERSION, "Abstract_VM_Version._vm_major_version") \
	FIELD(VM_THREAD_COUNT, "Threads._number_of_threads") \
	FIELD(VM_THREAD_LIST, "ThreadsSMRSupport._java_thread_list", "Threads._thread_list") \
	FIELD(VM_INTERPRETER, "AbstractInterpreter._code") \
	FIELD(VM_CALL_STUB_RETURN, "StubRoutines._call_stub_return_address") \
	FIELD(VM_CODE_HEAPS, "CodeCache._heaps", "CodeCache._heap") \
	\
	FIELD(VM_ARRAY_LENGTH, "GrowableArrayBase._len", "GenericGrowableArray._len") \
	FIELD(VM_ARRAY_DATA, "GrowableArray<int>._data") \
	FIELD(VM_HEAP_MEMORY, "CodeHeap._memory") \
	FIELD(VM_HEAP_SEGMENT_MAP, "CodeHeap._segmap") \
	FIELD(VM_HEAP_SEGMENT_SHIFT, "CodeHeap._log2_segment_size") \
	FIELD(VM_SPACE_LOW, "VirtualSpace._low") \
	FIELD(VM_SPACE_HIGH, "VirtualSpace._high") \
	FIELD(VM_SPACE_LIMIT, "VirtualSpace._high_boundary") \
	FIELD(VM_BLOCK_SIZEOF, "HeapBlock") \
	FIELD(VM_BLOCK_USED, "HeapBlock::Header._used") \
	\
	FIELD(VM_BLOB_NAME, "CodeBlob._name") \
	FIELD(VM_BLOB_SIZE, "CodeBlob._size") \
	FIELD(VM_BLOB_FRAME_SIZE, "CodeBlob._frame_size") \
	FIELD(VM_BLOB_FRAME_COMPLETE, "CodeBlob._frame_complete_offset") \
	FIELD(VM_BLOB_CODE, "CodeBlob._code_begin", "CodeBlob._code_offset") \
	\
	FIELD(VM_NMETHOD_METHOD, "CompiledMethod._method", "nmethod._method") \
	FIELD(VM_NMETHOD_COMPILE_ID, "nmethod._compile_id") \
	FIELD(VM_NMETHOD_VERIFIED_ENTRY, "nmethod._verified_entry_point", \
	      "nmethod._verified_entry_offset") \
	FIELD(VM_NMETHOD_STUBS, "nmethod._stub_offset") \
	FIELD(VM_NMETHOD_DEOPT_HANDLER, "CompiledMethod._deopt_handler_begin", \
	      "nmethod._deopt_handler_offset", "nmethod._deopt_handler_entry_offset", \
	      "nmethod._deoptimize_offset") \
	FIELD(VM_NMETHOD_ORIGINAL_PC, "nmethod._orig_pc_offset") \
	FIELD(VM_NMETHOD_PCS, "nmethod._scopes_pcs_offset") \
	FIELD(VM_NMETHOD_PCS_END, "nmethod._dependencies_offset", "nmethod._scopes_data_offset") \
	FIELD(VM_NMETHOD_SCOPES, "CompiledMethod._scopes_data_begin", \
	      "nmethod._scopes_data_offset") \
	FIELD(VM_PC_DESC_SIZEOF, "PcDesc") \
	FIELD(VM_PC_DESC_PC, "PcDesc._pc_offset") \
	FIELD(VM_PC_DESC_SCOPE, "PcDesc._scope_decode_offset") \
	\
	FIELD(VM_QUEUE_BUFFER, "StubQueue._stub_buffer") \
	FIELD(VM_QUEUE_END, "StubQueue._queue_end") \
	FIELD(VM_CODELET_SIZE, "InterpreterCodelet._size") \
	FIELD(VM_CODELET_DESCRIPTION, "InterpreterCodelet._description") \
	\
	FIELD(VM_METHOD_CONST, "Method._constMethod") \
	FIELD(VM_CONST_METHOD_SIZEOF, "ConstMethod") \
	FIELD(VM_CONST_METHOD_POOL, "ConstMethod._constants") \
	FIELD(VM_CONST_METHOD_FLAGS, "ConstMethod._flags", "ConstMethod._flags._flags") \
	FIELD(VM_CONST_METHOD_HAS_LINES, "ConstMethod::_has_linenumber_table", \
	      "ConstMethodFlags::_misc_has_linenumber_table") \
	FIELD(VM_CONST_METHOD_CODE_SIZE, "ConstMethod._code_size") \
	FIELD(VM_CONST_METHOD_NAME, "ConstMethod._name_index") \
	FIELD(VM_POOL_SIZEOF, "ConstantPool") \
	FIELD(VM_POOL_HOLDER, "ConstantPool._pool_holder") \
	FIELD(VM_KLASS_NAME, "Klass._name") \
	FIELD(VM_SYMBOL_LENGTH, "Symbol._length") \
	FIELD(VM_SYMBOL_BODY, "Symbol._body") \
	\
	FIELD(VM_THREAD_STACK_BASE, "JavaThread._stack_base", "Thread._stack_base") \
	FIELD(VM_THREAD_STACK_SIZE, "JavaThread._stack_size", "Thread._stack_size") \
	FIELD(VM_THREAD_ANCHOR, "JavaThread._anchor") \
	FIELD(VM_ANCHOR_SP, "JavaFrameAnchor._last_Java_sp") \
	FIELD(VM_ANCHOR_PC, "JavaFrameAnchor._last_Java_pc") \
	FIELD(VM_ANCHOR_FP, "JavaFrameAnchor._last_Java_fp") \
	\
	FIELD(VM_FLAGS, "JVMFlag.flags", "Flag.flags") \
	FIELD(VM_FLAG_COUNT, "JVMFlag.numFlags", "Flag.numFlags") \
	FIELD(VM_FLAG_SIZEOF, "JVMFlag", "Flag") \
	FIELD(VM_FLAG_NAME, "JVMFlag._name", "Flag._name") \
	FIELD(VM_FLAG_ADDRESS, "JVMFlag._addr", "Flag._addr") \
	\
	/* These are needed only to read objects: threads, with their names and locks. */ \
	FIELD(VM_OOP_BASE, "CompressedOops._narrow_oop._base", "CompressedOops._base", \
	      "Universe._narrow_oop._base") \
	FIELD(VM_OOP_SHIFT, "CompressedOops._narrow_oop._shift", "CompressedOops._shift", \
	      "Universe._narrow_oop._shift") \
	FIELD(VM_CLASS_BASE, "CompressedKlassPointers._narrow_klass._base", \
	      "CompressedKlassPointers._base", "Universe._narrow_klass._base") \
	FIELD(VM_CLASS_SHIFT, "CompressedKlassPointers._narrow_klass._shift", \
	      "CompressedKlassPointers._shift", "Universe._narrow_klass._shift") \
	FIELD(VM_KLASS_SUPER, "Klass._super") \
	FIELD(VM_KLASS_LAYOUT, "Klass._layout_helper") \
	FIELD(VM_KLASS_POOL, "InstanceKlass._constants") \
	FIELD(VM_KLASS_FIELDS, "InstanceKlass._fields", "InstanceKlass._fieldinfo_stream") \
	FIELD(VM_THREAD_NATIVE, "JavaThread._osthread", "Thread._osthread") \
	FIELD(VM_NATIVE_THREAD_ID, "OSThread._thread_id") \
	FIELD(VM_THREAD_OBJECT, "JavaThread._threadObj") \
	FIELD(VM_THREAD_PENDING_MONITOR, "JavaThread._current_pending_monitor", \
	      "Thread._current_pending_monitor") \
	FIELD(VM_THREAD_WAITING_MONITOR, "JavaThread._current_waiting_monitor", \
	      "Thread._current_waiting_monitor") \
	FIELD(VM_MONITOR_OBJECT, "ObjectMonitor._object") \
	FIELD(VM_MONITOR_OWNER, "ObjectMonitor._owner") \
	\
	/* Only some versions have these, which is how the readers tell the layouts apart. */ \
	FIELD(VM_SECURITY_VERSION, "Abstract_VM_Version._vm_security_version") \
	FIELD(VM_THREAD_NEXT, "JavaThread._next") \
	FIELD(VM_THREADS_LENGTH, "ThreadsList._length") \
	FIELD(VM_THREADS_DATA, "ThreadsList._threads") \
	FIELD(VM_BLOB_DATA, "CodeBlob._data_offset") \
	FIELD(VM_BLOB_MUTABLE_DATA, "CodeBlob._mutable_data") \
	FIELD(VM_BLOB_RELOCATION_SIZE, "CodeBlob._relocation_size") \
	FIELD(VM_NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod._deopt_mh_handler_begin", \
	      "nmethod._deopt_mh_handler_offset", "nmethod._deoptimize_mh_offset") \
	FIELD(VM_NMETHOD_METADATA, "nmethod._metadata_offset") \
	FIELD(VM_NMETHOD_IMMUTABLE_DATA, "nmethod._immutable_data") \
	FIELD(VM_POOL_SOURCE_FILE, "ConstantPool._source_file_name_index") \
	FIELD(VM_KLASS_SOURCE_FILE, "InstanceKlass._source_file_name_index") \
	FIELD(VM_KLASS_FIELD_COUNT, "InstanceKlass._java_fields_count") \
	FIELD(VM_THREAD_OWNER_ID, "JavaThread._monitor_owner_id") \
	FIELD(VM_THREAD_LOCK_STACK, "JavaThread._lock_stack") \
	FIELD(VM_LOCK_STACK_TOP, "LockStack._top") \
	FIELD(VM_LOCK_STACK_BASE, "LockStack._base[0]") \
	FIELD(VM_MONITOR_STACK_LOCKER, "ObjectMonitor._stack_locker") \
	FIELD(VM_Z_GLOBALS, "ZGlobalsForVMStructs._instance_p") \
	FIELD(VM_Z_BAD_MASK, "ZGlobalsForVMStructs._ZPointerLoadBadMask") \
	FIELD(VM_Z_SHIFT, "ZGlobalsForVMStructs._ZPointerLoadShift")
/* clang-format on */

#define VM_ENUMERATOR(field, ...) field,

enum vm_field { VM_FIELDS(VM_ENUMERATOR) VM_FIELD_COUNT };

/* Where the last two parts of the list begin. */
enum { FIRST_OPTIONAL_FIELD = VM_OOP_BASE, FIRST_VARIANT_FIELD = VM_SECURITY_VERSION };
