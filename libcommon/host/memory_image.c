#include "host/memory_image.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

enum { MAX_IMAGE_SIZE = 32 << 20 };

/* Puts the piece where it is in the file. One that cannot be read is left as zeros. */
static void add_piece(struct buffer *image, int memory, const struct observed_mapping *piece)
{
	if (piece->file_offset > MAX_IMAGE_SIZE ||
	    piece->size > MAX_IMAGE_SIZE - piece->file_offset)
		return;

	size_t end = piece->file_offset + piece->size;
	size_t growth = end > image->size ? end - image->size : 0;

	memset(buffer_room(image, growth), 0, growth);
	image->size += growth;
	if (pread(memory, image->bytes + piece->file_offset, piece->size, (off_t)piece->start) < 0)
		memset(image->bytes + piece->file_offset, 0, piece->size);
}

/* Two versions of a library have the same path, but a process maps each as one run of lines. */
static bool gather(struct buffer *image, int memory, char *maps,
		   const struct observed_mapping *mapping)
{
	uint64_t inode = 0;
	bool holds_mapping = false;

	while (maps) {
		struct observed_mapping piece;

		procfs_parse_mapping(strsep(&maps, "\n"), &piece);
		if (piece.inode != inode && holds_mapping)
			break;
		if (piece.inode != inode)
			image->size = 0;
		inode = piece.inode;
		if (!text_has_prefix(piece.path, mapping->path))
			continue;
		add_piece(image, memory, &piece);
		holds_mapping |= mapping->start - piece.start < piece.size &&
				 (!mapping->inode || mapping->inode == inode);
	}
	return holds_mapping;
}

struct error *memory_image_open(int32_t tid, const struct observed_mapping *mapping,
				const char *name, struct elf_file **result)
{
	AUTO_FREE char *path = text_format("/proc/%d/mem", tid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED(buffer) maps = { 0 };
	SCOPED(buffer) image = { 0 };

	if (memory < 0 || !procfs_read(live_host(), &maps, "/proc/%d/maps", tid))
		return error_system(errno, "cannot read the memory of thread %d", tid);
	if (!gather(&image, memory, buffer_text(&maps), mapping))
		return error_create("%s is no longer mapped", name);

	/* Where the section headers would be, there may be the program's data. */
	if (image.size >= sizeof(Elf64_Ehdr))
		memset(image.bytes + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));
	return elf_file_from_memory(image.bytes, image.size, name, result);
}
