#include "prof-record/target/heap/exports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "prof-record/target/heap/kernel.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers */

struct export
{
	const char *name;
	const void *code; /* any in its module */
	/* These are found. */
	ElfW(Sym) * symbol; /* or NULL */
	uintptr_t base;
	int protection; /* of the symbol's page */
};

/* The start of a DT_GNU_HASH table. The buckets follow the filter, and the chains follow those. */
struct gnu_hash {
	uint32_t bucket_count, first_symbol, filter_size, filter_shift;
	uintptr_t filter[];
};

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *module, const void *address)
{
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &module->dlpi_phdr[i];

		if (header->p_type == PT_LOAD &&
		    (uintptr_t)address - module->dlpi_addr - header->p_vaddr < header->p_memsz)
			return header;
	}
	return NULL;
}

/* glibc has relocated these addresses, unless the dynamic section is read-only. */
static void *find_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = NULL;

	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag && find_segment(module, (void *)entry->d_un.d_ptr))
			return (void *)entry->d_un.d_ptr;
	return NULL;
}

static ElfW(Sym) * find_symbol(const struct dl_phdr_info *module, const char *name)
{
	const struct gnu_hash *table = find_table(module, DT_GNU_HASH);
	ElfW(Sym) *symbols = find_table(module, DT_SYMTAB);
	const char *names = find_table(module, DT_STRTAB);
	uint32_t hash = 5381;

	if (!table || !symbols || !names)
		return NULL;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;

	const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_size];
	const uint32_t *chains = &buckets[table->bucket_count];

	for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
		if (!strcmp(&names[symbols[i].st_name], name))
			return &symbols[i];
		if (chains[i - table->first_symbol] & 1)
			break;
	}
	return NULL;
}

static int find_export(struct dl_phdr_info *module, size_t size UNUSED, void *context)
{
	struct export *export = context;

	if (!find_segment(module, export->code))
		return 0;
	export->symbol = find_symbol(module, export->name);
	export->base = module->dlpi_addr;

	const ElfW(Phdr) *segment = find_segment(module, export->symbol);

	if (segment)
		export->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				     (segment->p_flags & PF_X ? PROT_EXEC : 0);
	return 1;
}

void export_redirect(const char *name, const void *hidden)
{
	struct export theirs = { .name = name, .code = hidden };
	struct export ours = { .name = name, .code = export_redirect };

	dl_iterate_phdr(find_export, &theirs);
	dl_iterate_phdr(find_export, &ours);
	if (!theirs.symbol || !ours.symbol ||
	    theirs.base + theirs.symbol->st_value != (uintptr_t)hidden)
		return;

	size_t page_size = (size_t)getpagesize();
	uintptr_t page = (uintptr_t)&theirs.symbol->st_value & -page_size;

	if (syscall(SYS_mprotect, page, page_size, theirs.protection | PROT_WRITE) != 0)
		return;
	theirs.symbol->st_value = ours.base + ours.symbol->st_value - theirs.base;
	syscall(SYS_mprotect, page, page_size, theirs.protection);
}

/* NOLINTEND(performance-no-int-to-ptr) */
