/*
 * The field numbers of profile.proto, and how what pprof has no field for is carried in it. The
 * reader and prof-pprof share these, so that a profile survives the way there and back.
 */
#pragma once

#include "stream/model.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

enum pprof_profile_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
	PPROF_DROP_FRAMES = 7,
	PPROF_KEEP_FRAMES = 8,
	PPROF_TIME = 9,
	PPROF_DURATION = 10,
	PPROF_PERIOD_TYPE = 11,
	PPROF_PERIOD = 12,
	PPROF_COMMENT = 13,
	PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

enum pprof_value_type_field { PPROF_TYPE_NAME = 1, PPROF_TYPE_UNIT = 2 };

enum pprof_sample_field {
	PPROF_SAMPLE_LOCATION = 1,
	PPROF_SAMPLE_VALUE = 2,
	PPROF_SAMPLE_LABEL = 3,
};

enum pprof_label_field {
	PPROF_LABEL_KEY = 1,
	PPROF_LABEL_TEXT = 2,
	PPROF_LABEL_NUMBER = 3,
	PPROF_LABEL_UNIT = 4,
};

enum pprof_mapping_field {
	PPROF_MAPPING_ID = 1,
	PPROF_MAPPING_START = 2,
	PPROF_MAPPING_LIMIT = 3,
	PPROF_MAPPING_OFFSET = 4,
	PPROF_MAPPING_FILE = 5,
	PPROF_MAPPING_BUILD_ID = 6,
	PPROF_MAPPING_HAS_FUNCTIONS = 7,
	PPROF_MAPPING_HAS_FILES = 8,
	PPROF_MAPPING_HAS_LINES = 9,
	PPROF_MAPPING_HAS_INLINED = 10,
};

enum pprof_location_field {
	PPROF_LOCATION_ID = 1,
	PPROF_LOCATION_MAPPING = 2,
	PPROF_LOCATION_ADDRESS = 3,
	PPROF_LOCATION_LINE = 4,
};

enum pprof_line_field { PPROF_LINE_FUNCTION = 1, PPROF_LINE_NUMBER = 2 };

enum pprof_function_field {
	PPROF_FUNCTION_ID = 1,
	PPROF_FUNCTION_NAME = 2,
	PPROF_FUNCTION_LINKAGE_NAME = 3,
	PPROF_FUNCTION_FILE = 4,
	PPROF_FUNCTION_START_LINE = 5,
};

/* Labels that tell of the thread. Ids are numbers whose unit is their key; the rest are texts. */
#define PPROF_KEY_COMM "comm"
#define PPROF_KEY_PID "pid"
#define PPROF_KEY_TID "tid"
#define PPROF_KEY_RECORDING "recording" /* an id, only where recordings share a pid */
#define PPROF_KEY_STATE "state"
#define PPROF_KEY_SYSCALL "syscall"
#define PPROF_KEY_STITCHED "stitched" /* "true", or absent */

/* Stands before a user's key that is one of those, or begins with "pprof::" or with itself. */
#define PPROF_USER_PREFIX "label:"

/* Mappings that stand for no module, but for the kind of their frames. */
static const char *const pprof_kind_mappings[FRAME_MARKER + 1] = {
	[FRAME_KERNEL] = "[kernel]",
	[FRAME_JIT] = "[jit]",
	[FRAME_SCRIPT] = "[script]",
};

/* Comments begin so. One that is MARKER_PARTIAL marks the profile as partial. */
#define PPROF_COMMENT_COMMAND "command: "
#define PPROF_COMMENT_HOST "host: "
#define PPROF_COMMENT_EVENT "profpipe event: " /* of memory, since two share a sample type */
