#include "runtimes/v8/layout.h"

#include "arch/arch.h"

/* Those of node 20, 22, 24 and 26. V8 installs no header that has them. */
static const struct v8_version versions[] = {
	{ 11, 3, 16, 24, 56, 1, 0, 32, 256, 288, { { 208, 24 }, 200, 304, 24, 44 } },
	{ 12, 4, 8, 16, 52, 1, 0, 24, 144, 296, { { 160, 32, 24 }, 200, 392, 24, 44 } },
	{ 13, 6, 8, 16, 56, 1, 3, 24, 192, 344, { { 264 }, 240, 312, 32, 56 } },
	{ 14, 6, 8, 16, 56, 2, 3, 24, 200, 352, { { 216 }, 232, 304, 32, 56 } },
};

#define FIELD(name) offsetof(struct v8_layout, name)

/* A symbol's name ends in the field's type, and so changes. The first that is defined counts. */
static const struct {
	size_t field;
	const char *names[3];
} constants[] = {
	{ FIELD(map_instance_type), { "class_Map__instance_type__uint16_t" } },
	{ FIELD(first_context_type), { "FirstContextType" } },
	{ FIELD(last_context_type), { "LastContextType" } },
	{ FIELD(first_function_type), { "type_JSFunction__JS_FUNCTION_TYPE" } },
	{ FIELD(first_nonstring_type), { "FirstNonstringType" } },
	{ FIELD(shared_type), { "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" } },
	{ FIELD(scope_info_type), { "type_ScopeInfo__SCOPE_INFO_TYPE" } },
	{ FIELD(script_type), { "type_Script__SCRIPT_TYPE" } },
	{ FIELD(instruction_stream_type), { "type_InstructionStream__INSTRUCTION_STREAM_TYPE" } },
	{ FIELD(bytecode_type), { "type_BytecodeArray__BYTECODE_ARRAY_TYPE" } },
	{ FIELD(wasm_frame_type), { "frametype_WasmFrame" } },
	{ FIELD(frame_bytecode_array), { "off_fp_bytecode_array" } },
	{ FIELD(frame_bytecode_offset), { "off_fp_bytecode_offset" } },
	{ FIELD(frame_context), { "off_fp_context" } },
	{ FIELD(frame_function), { "off_fp_function" } },
	{ FIELD(function_shared), { "class_JSFunction__shared__SharedFunctionInfo" } },
	{ FIELD(shared_name_or_scope_info),
	  { "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
	    "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
	    "class_SharedFunctionInfo__name_or_scope_info__Object" } },
	{ FIELD(shared_script),
	  { "class_SharedFunctionInfo__script__Tagged_HeapObject_",
	    "class_SharedFunctionInfo__script_or_debug_info__HeapObject" } },
	{ FIELD(shared_flags), { "class_SharedFunctionInfo__flags__int" } },
	{ FIELD(scope_local_count_index), { "scopeinfo_idx_ncontextlocals" } },
	{ FIELD(scope_first_local_index), { "scopeinfo_idx_first_vars" } },
	{ FIELD(script_name), { "class_Script__name__Object" } },
	{ FIELD(script_source), { "class_Script__source__Object" } },
	{ FIELD(script_line_ends), { "class_Script__line_ends__Object" } },
	{ FIELD(string_length), { "class_String__length__int32_t" } },
	{ FIELD(string_chars), { "class_SeqOneByteString__chars__char" } },
	{ FIELD(cons_first), { "class_ConsString__first__String" } },
	{ FIELD(cons_second), { "class_ConsString__second__String" } },
	{ FIELD(thin_actual), { "class_ThinString__actual__String" } },
	{ FIELD(sliced_parent), { "class_SlicedString__parent__String" } },
	{ FIELD(sliced_offset), { "class_SlicedString__offset__SMI" } },
	{ FIELD(external_resource), { "class_ExternalString__resource__Object" } },
	{ FIELD(array_length), { "class_FixedArrayBase__length__SMI" } },
	{ FIELD(array_data), { "class_FixedArray__data__uintptr_t" } },
	{ FIELD(bytecode_data), { "class_BytecodeArray__data__uintptr_t" } },
	{ FIELD(stream_instructions), { "class_InstructionStream__instruction_start__uintptr_t" } },
	{ FIELD(literals_index), { "DeoptimizationDataLiteralArrayIndex" } },
	{ FIELD(optimization_id_index), { "DeoptimizationDataOptimizationIdIndex" } },
	{ FIELD(inlining_positions_index), { "DeoptimizationDataInliningPositionsIndex" } },
};

/* Returns whether it is defined. One whose value is zero lies in .bss, and cannot be read. */
static bool read_constant(struct runtime_image *image, const char *prefix, const char *name,
			  int32_t *value)
{
	AUTO_FREE char *symbol = text_format("%s%s", prefix, name);
	uint64_t address = runtime_image_symbol(image, symbol).start;

	if (!runtime_image_read(image, address, value, sizeof(*value)))
		*value = 0;
	return address;
}

/* V8 numbers the registers that it uses here as DWARF does. */
static unsigned read_register(struct runtime_image *image, const char *name)
{
	int32_t number;

	read_constant(image, "v8dbg_", name, &number);
	return register_map_find(&arch_by_machine(image->elf->machine)->dwarf_registers,
				 (uint64_t)number);
}

static void read_interpreter(struct runtime_image *image, struct v8_layout *layout)
{
	static const char name[] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
	struct address_range sizes = runtime_image_symbol(image, name);

	if (!sizes.start)
		sizes = runtime_image_search(image, ".symtab", name);

	size_t size = MIN(sizes.end - sizes.start, sizeof(layout->bytecode_sizes));

	if (runtime_image_read(image, sizes.start, layout->bytecode_sizes, size))
		layout->bytecode_count = size / 3;
	layout->array_register = read_register(image, "InterpreterBytecodeArrayRegister");
	layout->offset_register = read_register(image, "InterpreterBytecodeOffsetRegister");
}

struct error *v8_layout_read(struct runtime_image *image, struct v8_layout *layout)
{
	/* Plain functions, classes, and the constructors of arrays and promises. */
	enum { FUNCTION_TYPE_COUNT = 16, UNCOMPRESSED_SMI_SHIFT = 31 };
	int32_t major, minor, smi_shift;

	read_constant(image, "_ZN2v88internal7Version", "6major_E", &major);
	read_constant(image, "_ZN2v88internal7Version", "6minor_E", &minor);
	read_constant(image, "v8dbg_", "SmiShiftSize", &smi_shift);
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			layout->version = versions[i];
	if (!layout->version.major)
		return error_create("V8 %d.%d is not that of node 20, 22, 24 or 26", major, minor);
	/* A pthread_mutex_t precedes `owned_code`, and is larger on aarch64. */
	if (image->elf->machine == EM_AARCH64 && major <= 12)
		layout->version.wasm.owned_code += 8;
	if (smi_shift != UNCOMPRESSED_SMI_SHIFT)
		return error_create("this V8 %d.%d compresses its pointers", major, minor);

	for (size_t i = 0; i < COUNT_OF(constants); i++) {
		const char *const *names = constants[i].names;
		int32_t *field = (int32_t *)((char *)layout + constants[i].field);
		bool is_found = false;

		for (size_t n = 0; !is_found && n < COUNT_OF(constants[i].names) && names[n]; n++)
			is_found = read_constant(image, "v8dbg_", names[n], field);
		if (!is_found)
			return error_create("this V8 %d.%d lacks v8dbg_%s", major, minor, names[0]);
	}
	read_interpreter(image, layout);
	/* node 20 does not tell the last type of a function, which is that of a class. */
	if (!read_constant(image, "v8dbg_", "LastJSFunctionType", &layout->last_function_type))
		layout->last_function_type = layout->first_function_type + FUNCTION_TYPE_COUNT - 1;
	return NULL;
}
