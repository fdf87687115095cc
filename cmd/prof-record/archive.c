#include "prof-record/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define TWO_DIGITS "[0-9][0-9]"
#define SIX_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define NAME_PATTERN TWO_DIGITS SIX_DIGITS "T" SIX_DIGITS ".[0-9]" TWO_DIGITS "Z.samples"
#define INCOMPLETE ".part"

enum { MAX_TAKEN_NAMES = 1000 };

struct archive {
	struct sink sink;
	const struct folder *folder;
	uint64_t keep;
	FILE *file;
	char *name;
	char *draft_name;
	int64_t name_time; /* in milliseconds since the epoch */
};

static struct error *write_to_file(struct sink *sink, const void *bytes, size_t size)
{
	struct archive *archive = CONTAINER_OF(sink, struct archive, sink);

	if (fwrite(bytes, 1, size, archive->file) != size || fflush(archive->file) != 0)
		return folder_failure(archive->folder, archive->draft_name);
	return NULL;
}

struct archive *archive_create(const struct folder *folder, uint64_t keep)
{
	struct archive *archive = memory_allocate(1, sizeof(*archive));

	*archive = (struct archive){ .sink.write = write_to_file, .folder = folder, .keep = keep };
	return archive;
}

static void forget_file(struct archive *archive)
{
	struct stat status;

	if (archive->file) {
		/* On a full disk these would pile up, and then push whole recordings out. */
		if (fstat(fileno(archive->file), &status) == 0 && status.st_size == 0)
			folder_remove(archive->folder, archive->draft_name);
		fclose(TAKE(archive->file));
	}
	free(TAKE(archive->name));
	free(TAKE(archive->draft_name));
}

void archive_destroy(struct archive *archive)
{
	if (archive)
		forget_file(archive);
	free(archive);
}

struct sink *archive_sink(struct archive *archive)
{
	return &archive->sink;
}

/* Names go forward even if the clock is set back, for they decide which file is the oldest. */
static void choose_next_name(struct archive *archive)
{
	int64_t now = clock_read(CLOCK_REALTIME) / MILLISECOND;
	char date[32];
	struct tm fields;

	forget_file(archive);
	archive->name_time = now > archive->name_time ? now : archive->name_time + 1;
	gmtime_r(&(time_t){ archive->name_time / 1000 }, &fields);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &fields);
	archive->name = text_format("%s.%03dZ.samples", date, (int)(archive->name_time % 1000));
	archive->draft_name = text_format("%s" INCOMPLETE, archive->name);
}

struct error *archive_begin_file(struct archive *archive)
{
	int descriptor = -1;
	int attempts = 0;

	do {
		choose_next_name(archive);
		descriptor = folder_create(archive->folder, archive->draft_name, 0600);
	} while (descriptor < 0 && errno == EEXIST && ++attempts < MAX_TAKEN_NAMES);
	if (descriptor < 0)
		return folder_failure(archive->folder, archive->draft_name);
	archive->file = fdopen(descriptor, "a");
	if (!archive->file)
		memory_exhausted();
	return NULL;
}

static int has_recording_name(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0 ||
	       fnmatch(NAME_PATTERN INCOMPLETE, entry->d_name, 0) == 0;
}

static bool is_own_file(const struct folder *folder, const char *name)
{
	struct stat status;

	return fstatat(folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

/* Those of earlier runs count too, or a service that restarts would fill its disk. */
static void remove_oldest(const struct archive *archive)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(archive->folder->descriptor, ".", &entries, has_recording_name,
			      alphasort);
	uint64_t kept = 1; /* the file just completed, whatever its name */

	while (count > 0) {
		AUTO_FREE struct dirent *entry = entries[--count];

		if (strcmp(entry->d_name, archive->name) != 0 &&
		    is_own_file(archive->folder, entry->d_name) && ++kept > archive->keep)
			folder_remove(archive->folder, entry->d_name);
	}
}

struct error *archive_complete_file(struct archive *archive)
{
	int folder = archive->folder->descriptor;

	if (fclose(TAKE(archive->file)) != 0 ||
	    renameat(folder, archive->draft_name, folder, archive->name) != 0)
		return folder_failure(archive->folder, archive->name);
	if (archive->keep)
		remove_oldest(archive);
	return NULL;
}

const char *archive_file_name(const struct archive *archive)
{
	return archive->name;
}
