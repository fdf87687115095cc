/* Where V8 keeps what a stack needs. Most of it comes from the v8dbg_ symbols that node exports. */
#pragma once

#include "runtimes/image.h"

/* Offsets are in bytes from an object's start, and indexes count its words. */
struct v8_layout {
	int32_t map_instance_type;

	int32_t first_context_type, last_context_type, first_function_type, last_function_type;
	int32_t first_nonstring_type, shared_type, scope_info_type, script_type;
	int32_t instruction_stream_type, bytecode_type, wasm_frame_type;

	/* From the frame pointer. */
	int32_t frame_context, frame_function, frame_bytecode_array, frame_bytecode_offset;
	unsigned array_register, offset_register; /* of the interpreter */

	int32_t function_shared;
	int32_t shared_name_or_scope_info, shared_script, shared_flags;
	int32_t scope_local_count_index, scope_first_local_index;
	int32_t script_name, script_source, script_line_ends;

	int32_t string_length, string_chars, cons_first, cons_second, thin_actual;
	int32_t sliced_parent, sliced_offset, external_resource;

	int32_t array_length, array_data, bytecode_data;
	int32_t stream_instructions;
	int32_t literals_index, optimization_id_index, inlining_positions_index;

	/* Of each bytecode, for three sizes of operands. The count is 0 in a stripped node. */
	uint8_t bytecode_sizes[3 * 256];
	size_t bytecode_count;

	/* These have no symbol in some version. */
	struct v8_version {
		int32_t major, minor;
		int32_t code_deoptimization_data, code_positions, code_instruction_size;
		int32_t position_flag_bits; /* below each offset of a table of source positions */
		int32_t scope_start_index;  /* 0 if the start follows the function's names */
		int32_t bytecode_positions;
		uint16_t root_exit_frame, root_entry_frame; /* c_entry_fp and js_entry_sp */
		struct {
			int16_t path[4]; /* the fields from an instance to its module, and then 0 */
			uint16_t wire_bytes, owned_code; /* of a NativeModule, on x86-64 */
			uint16_t code_size, code_index;	 /* of a WasmCode */
		} wasm;
	} version;
};

MUST_CHECK struct error *v8_layout_read(struct runtime_image *image, struct v8_layout *layout);
