/* A core file as the machine on which its one process runs, frozen. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "observation/mapping.h"
#include "prof-dump/core/core.h"

enum { MAX_VDSO_SIZE = 1 << 20 };

static struct core *core_of(struct host *host)
{
	return CONTAINER_OF(host, struct core, host);
}

static struct error *open_vdso(struct core *core, const struct observed_mapping *mapping,
			       struct elf_file **result)
{
	size_t size = MIN(mapping->size, MAX_VDSO_SIZE);
	AUTO_FREE uint8_t *image = memory_allocate(size, 1);

	if (!core_read(core, mapping->start, image, size))
		return error_create("%s lacks the vdso", core->elf->name);
	return elf_file_from_memory(image, size, VDSO_PATH, result);
}

static struct error *open_module(struct core *core, struct core_module *module,
				 struct elf_file **result)
{
	const struct elf_file *found = core_open_module(core, module);

	if (!found) {
		core_add_flaw(core, error_advise(error_create("%s", module->failure->message),
						 "Give --sysroot a folder that has the process's "
						 "files under their own paths."));
		return error_create("%s", module->failure->message);
	}
	TRY(elf_file_adopt(dup(found->descriptor), found->name, result));
	(*result)->root = found->root ? text_copy(found->root) : NULL;
	return NULL;
}

static struct error *open_mapped_file(struct host *host, int32_t tid UNUSED,
				      const struct observed_mapping *mapping,
				      struct elf_file **result)
{
	struct core *core = core_of(host);
	/* The inode that the maps give is the address at which the file was first mapped. */
	const struct core_region *region = core_find_region(core, mapping->inode);

	return error_advise(region && region->module ? open_module(core, region->module, result) :
						       open_vdso(core, mapping, result),
			    "give --sysroot a folder that has the original");
}

/* A symbolizer may not be told of --sysroot, so the names of its files go into the stream. */
static bool is_reachable(struct host *host UNUSED, const struct elf_file *elf)
{
	return !elf->root;
}

static size_t read_memory(struct host *host, int32_t pid UNUSED, const struct iovec *local,
			  const struct iovec *remote, size_t count)
{
	size_t done = 0;

	while (done < count && core_read(core_of(host), (uintptr_t)remote[done].iov_base,
					 local[done].iov_base, local[done].iov_len))
		done++;
	return done;
}

static int64_t read_clock(struct host *host, clockid_t clock)
{
	return clock == CLOCK_REALTIME ? core_of(host)->elf->time : 0;
}

static const char *name_region(const struct core *core, const struct core_region *region)
{
	if (region->module)
		return region->module->path;
	if (region->start == core->vdso)
		return VDSO_PATH;
	return region == core_find_region(core, core->main_stack) ? "[stack]" : "";
}

static void describe_region(struct core *core, const struct core_region *region,
			    struct buffer *text)
{
	const char *name = name_region(core, region);

	buffer_printf(text, "%" PRIx64 "-%" PRIx64 " %c%c%cp %" PRIx64 " 0:0 %" PRIu64 " %.*s\n",
		      region->start, region->end,
		      region->flags & PF_R || !region->has_flags ? 'r' : '-',
		      region->flags & PF_W ? 'w' : '-',
		      core_region_is_code(core, region) ? 'x' : '-', region->module_offset,
		      region->module ? region->module->address : 0, (int)strcspn(name, "\n"), name);
}

static bool read_file(struct host *host, const char *path, struct buffer *text)
{
	struct core *core = core_of(host);
	bool is_maps = !strcmp(text_basename(path), "maps");

	text->size = 0;
	for (size_t i = 0; is_maps && i < core->regions.count; i++)
		describe_region(core, &core->regions.items[i], text);
	errno = ENOENT;
	return is_maps;
}

static struct file_facts examine_file(struct host *host UNUSED, const char *path UNUSED)
{
	return (struct file_facts){ 0 };
}

static uint64_t find_stack_top(struct host *host, int32_t tid)
{
	const struct core *core = core_of(host);
	uint64_t number = table_get_number(&core->by_tid, (uint32_t)tid);

	return number ? core->threads.items[number - 1].state.thread_pointer : 0;
}

static void describe_process(struct host *host, int32_t pid UNUSED, const char *comm UNUSED,
			     struct process_details *details)
{
	const struct core *core = core_of(host);

	*details = (struct process_details){ .parent = core->parent,
					     .command = text_copy(core->command) };
}

void core_host_init(struct core *core)
{
	core->host = (struct host){
		.arch = arch_by_machine(core->elf->machine),
		.open_mapped_file = open_mapped_file,
		.is_reachable = is_reachable,
		.read_memory = read_memory,
		.read_clock = read_clock,
		.read_file = read_file,
		.examine_file = examine_file,
		.find_stack_top = find_stack_top,
		.describe_process = describe_process,
	};
}
