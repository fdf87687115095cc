#include "host/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

enum { MAX_IMAGE_SIZE = 32 << 20 };

/* The ways to a mapped file, in the order in which they are tried. */
enum route { BY_TARGET_ROOT, BY_MAPPING, BY_EXECUTABLE, BY_OWN_ROOT, BY_MEMORY };

int open_in_root_of(int32_t tid, const char *path)
{
	AUTO_FREE char *root = tid ? text_format("/proc/%d/root", tid) : text_copy("/");
	AUTO_FREE char *components = text_copy(path);
	int place = open(root, O_PATH | O_CLOEXEC);

	for (char *rest = components; rest && place >= 0;) {
		const char *name = strsep(&rest, "/");
		int folder = place;

		if (!*name)
			continue;
		place = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		close(folder);
	}
	return place;
}

static int follow_route(enum route route, int32_t tid, const struct observed_mapping *mapping,
			const char *path)
{
	if (route == BY_TARGET_ROOT || route == BY_OWN_ROOT)
		return open_in_root_of(route == BY_OWN_ROOT ? 0 : tid, path);

	/* These lead even to a deleted file, the first of them only with privileges. */
	AUTO_FREE char *link = route == BY_MAPPING ?
				       text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						   mapping->start, mapping->start + mapping->size) :
				       text_format("/proc/%d/exe", tid);
	return open(link, O_PATH | O_CLOEXEC);
}

/* On overlayfs and btrfs, stat() gives another device and upper half of the inode. */
static bool has_inode(int descriptor, uint64_t inode)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)inode;
}

static bool is_mapped_file(const struct elf_file *elf, const struct observed_mapping *mapping)
{
	if (!mapping->build_id_size)
		return elf->image || has_inode(elf->descriptor, mapping->inode);
	return elf->build_id_size == mapping->build_id_size &&
	       memcmp(elf->build_id, mapping->build_id, elf->build_id_size) == 0;
}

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

/*
 * The last resort for a file that cannot be opened, such as a library that an upgrade has replaced:
 * the parts that a process has mapped. They hold the build id and .eh_frame, but no symbol table.
 */
static struct error *open_memory_image(int32_t tid, const struct observed_mapping *mapping,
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

static struct error *open_by_route(enum route route, int32_t tid,
				   const struct observed_mapping *mapping, struct elf_file **result)
{
	AUTO_FREE char *path = mapping_plain_path(mapping);
	AUTO(elf_file) elf = NULL;

	if (route == BY_MEMORY) {
		TRY(open_memory_image(tid, mapping, path, &elf));
	} else {
		int descriptor = follow_route(route, tid, mapping, path);

		if (descriptor < 0)
			return error_system(errno, "cannot open %s", path);
		TRY(elf_file_adopt(descriptor, path, &elf));
	}
	if (!is_mapped_file(elf, mapping))
		return error_create("%s has been replaced", path);
	*result = TAKE(elf);
	return NULL;
}

struct error *mapped_file_open(int32_t tid, const struct observed_mapping *mapping,
			       struct elf_file **result)
{
	AUTO(error) error = NULL;

	if (strcmp(mapping->path, VDSO_PATH) == 0)
		return mapping_open_vdso(mapping, result);
	/* The error of the last path is kept, for it is the one that the user can reproduce. */
	for (enum route route = 0; route < BY_MEMORY; route++) {
		error_destroy(error);
		error = open_by_route(route, tid, mapping, result);
		if (!error)
			return NULL;
	}
	if (mapping_is_memory_file(mapping))
		return TAKE(error);

	AUTO(error) unreadable = open_by_route(BY_MEMORY, tid, mapping, result);

	return unreadable ? TAKE(error) : NULL;
}

bool mapped_file_is_reachable(const struct elf_file *elf)
{
	AUTO_CLOSE int descriptor = open_in_root_of(0, elf->name);
	struct stat named;
	struct stat held;

	return fstat(descriptor, &named) == 0 && fstat(elf->descriptor, &held) == 0 &&
	       named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}
