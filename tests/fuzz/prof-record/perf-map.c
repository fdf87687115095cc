/* A perf map that is written in two pieces, and asked about after each. */
#include <sys/mman.h>
#include <unistd.h>

#include "process/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int file = memfd_create("map", 0);
	AUTO(perf_map) map = perf_map_create(file);
	SCOPED(catalog) catalog = { 0 };

	for (size_t done = 0, piece = size / 2 + 1; done < size;
	     done += piece, piece = size - done) {
		if (write(file, bytes + done, piece) < 0)
			break;
		error_destroy(perf_map_update(map, INT64_MAX, &(int64_t){ 0 }));
		for (uint64_t address = 1; address; address <<= 1)
			perf_map_frame(map, address, &catalog);
	}
	return 0;
}
