#include "runtimes/python/layout.h"

/* The fields of PY_VERSION_HEX. */
#define VERSION(major, minor) ((uint32_t)(major) << 24 | (uint32_t)(minor) << 16)
#define MAJOR_OF(version) ((version) >> 24)
#define MINOR_OF(version) ((version) >> 16 & 0xff)
#define LEVEL_OF(version) ((version) >> 4 & 0xf)
enum { LEVEL_CANDIDATE = 0xc, FINAL = 0xf0 };

/* How _Py_DebugOffsets begins, in every version that has it. */
struct debug_offsets_head {
	char cookie[8];
	uint64_t version;
	uint64_t is_free_threaded;
};

/* Py_Version came with 3.11. The two before are known by functions that they added to the API. */
static uint32_t find_version(struct runtime_image *image)
{
	uint32_t version;

	if (runtime_image_read(image, runtime_image_symbol(image, "Py_Version").start, &version,
			       sizeof(version)))
		return version;
	if (runtime_image_symbol(image, "PyIter_Send").start)
		return VERSION(3, 10) | FINAL;
	return runtime_image_symbol(image, "PyCMethod_New").start ? VERSION(3, 9) | FINAL : 0;
}

/* Replaces each offset by the entry of _Py_DebugOffsets that it points to. */
static bool read_debug_offsets(struct runtime_image *image, struct python_layout *layout)
{
	uint64_t table = runtime_image_symbol(image, "_PyRuntime").start;
	uint16_t offsets[sizeof(layout->offsets) / sizeof(uint16_t)];
	struct debug_offsets_head head;

	if (!runtime_image_read(image, table, &head, sizeof(head)) ||
	    memcmp(head.cookie, "xdebugpy", sizeof(head.cookie)) != 0)
		return false;
	memcpy(offsets, &layout->offsets, sizeof(offsets));
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		uint64_t entry = 0;

		if (offsets[i] &&
		    (!runtime_image_read(image, table + offsets[i], &entry, sizeof(entry)) ||
		     entry > UINT16_MAX))
			return false;
		offsets[i] = (uint16_t)entry;
	}
	memcpy(&layout->offsets, offsets, sizeof(offsets));
	layout->is_free_threaded = head.is_free_threaded;
	return true;
}

struct error *python_layout_find(struct runtime_image *image, struct python_layout *layout)
{
	uint32_t version = find_version(image);
	const struct python_layout *known = python_layouts;

	if (!version)
		return error_create("Python before 3.9 is not supported");
	while (known->minor && VERSION(3, known->minor) != (version & VERSION(0xff, 0xff)))
		known++;
	if (!known->minor)
		return error_create("Python %u.%u is not supported", MAJOR_OF(version),
				    MINOR_OF(version));
	if (LEVEL_OF(version) < LEVEL_CANDIDATE)
		return error_create("alpha and beta releases of Python 3.%u are not supported",
				    known->minor);
	*layout = *known;
	if (known->minor >= 13 && !read_debug_offsets(image, layout))
		return error_create("Python 3.%u has no usable _Py_DebugOffsets", known->minor);
	return NULL;
}
