#include "prof-record/target/heap/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/error.h"
#include "prof-record/target/heap/kernel.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers */

/* The start of a DT_GNU_HASH table. The buckets follow the filter, and the chains follow those. */
struct gnu_hash {
	uint32_t bucket_count, first_symbol, filter_size, filter_shift;
	uintptr_t filter[];
};

struct redirection {
	uintptr_t hidden;
	uintptr_t hook;
};

static struct segment segment_of(const struct dl_phdr_info *module, const Elf64_Phdr *header)
{
	return (struct segment){ module->dlpi_addr + header->p_vaddr, header->p_memsz };
}

/* The first program header of that type whose segment holds `address`, unless that is NULL. */
static const Elf64_Phdr *find_header(const struct dl_phdr_info *module, uint32_t type,
				     const void *address)
{
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &module->dlpi_phdr[i];

		if (header->p_type == type &&
		    (!address || segment_holds(segment_of(module, header), address)))
			return header;
	}
	return NULL;
}

/*
 * One without program headers if none holds `code`. ThreadSanitizer allocates before its own
 * dl_iterate_phdr() works, so this goes by the ELF header, with which the first segment begins.
 */
static struct dl_phdr_info find_module(const void *code)
{
	Dl_info found;

	if (!code || !dladdr(code, &found))
		return (struct dl_phdr_info){ 0 };

	const Elf64_Ehdr *header = found.dli_fbase;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return (struct dl_phdr_info){ 0 };

	struct dl_phdr_info module = { .dlpi_phdr = (void *)((uintptr_t)header + header->e_phoff),
				       .dlpi_phnum = header->e_phnum };
	const Elf64_Phdr *first = find_header(&module, PT_LOAD, NULL);

	module.dlpi_addr = (uintptr_t)header - (first ? first->p_vaddr : 0);
	return module;
}

struct segment module_segment(const void *code)
{
	struct dl_phdr_info module = find_module(code);
	const Elf64_Phdr *header = find_header(&module, PT_LOAD, code);

	return header ? segment_of(&module, header) : (struct segment){ 0 };
}

/* The value of an entry of the dynamic section, or 0. */
static uintptr_t find_value(const struct dl_phdr_info *module, int64_t tag)
{
	const Elf64_Phdr *header = find_header(module, PT_DYNAMIC, NULL);
	const Elf64_Dyn *entry = header ? (void *)segment_of(module, header).start : NULL;

	for (; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* glibc has relocated these addresses, unless the dynamic section is read-only. musl has not. */
static void *find_table(const struct dl_phdr_info *module, int64_t tag)
{
	uintptr_t address = find_value(module, tag);

	if (address && !find_header(module, PT_LOAD, (void *)address))
		address += module->dlpi_addr;
	return (void *)address;
}

static Elf64_Sym *find_function(const struct dl_phdr_info *module, const char *name)
{
	const struct gnu_hash *table = find_table(module, DT_GNU_HASH);
	Elf64_Sym *symbols = find_table(module, DT_SYMTAB);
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
			return ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC ? &symbols[i] : NULL;
		if (chains[i - table->first_symbol] & 1)
			break;
	}
	return NULL;
}

void *module_export(const void *code, const char *name)
{
	struct dl_phdr_info module = find_module(code);
	const Elf64_Sym *symbol = find_function(&module, name);

	return symbol ? (void *)(module.dlpi_addr + symbol->st_value) : NULL;
}

/* The loader calls mprotect() too, so no inherited seccomp filter forbids it. */
static void overwrite(const struct dl_phdr_info *module, uintptr_t *word, uintptr_t value)
{
	const Elf64_Phdr *header = find_header(module, PT_LOAD, word);
	size_t page_size = (size_t)getpagesize();
	uintptr_t page = (uintptr_t)word & -page_size;

	if (!header)
		return;

	/* Of RELRO, the loader has protected the pages that end inside it. */
	bool is_writable = (header->p_flags & PF_W) &&
			   !find_header(module, PT_GNU_RELRO, (void *)(page + page_size - 1));
	int protection = PROT_READ | (header->p_flags & PF_X ? PROT_EXEC : 0);

	if (is_writable) {
		*word = value;
	} else if (syscall(SYS_mprotect, page, page_size, protection | PROT_WRITE) == 0) {
		*word = value;
		syscall(SYS_mprotect, page, page_size, protection);
	}
}

void module_redirect_export(const char *name, const void *hidden, const void *hook)
{
	struct dl_phdr_info module = find_module(hidden);
	Elf64_Sym *symbol = find_function(&module, name);

	if (hook && symbol && module.dlpi_addr + symbol->st_value == (uintptr_t)hidden)
		overwrite(&module, &symbol->st_value, (uintptr_t)hook - module.dlpi_addr);
}

static void redirect_slots(const struct dl_phdr_info *module, const struct redirection *redirection,
			   int64_t table_tag, int64_t size_tag)
{
	const Elf64_Rela *table = find_table(module, table_tag);
	size_t count = table ? find_value(module, size_tag) / sizeof(*table) : 0;

	/* Most relocations are relative ones, which come first and name no symbol. */
	for (size_t i = table_tag == DT_RELA ? find_value(module, DT_RELACOUNT) : 0; i < count;
	     i++) {
		uintptr_t *slot = (void *)(module->dlpi_addr + table[i].r_offset);

		if (ELF64_R_SYM(table[i].r_info) && (uintptr_t)slot % sizeof(*slot) == 0 &&
		    *slot == redirection->hidden)
			overwrite(module, slot, redirection->hook);
	}
}

static int redirect_module(struct dl_phdr_info *module, size_t size UNUSED, void *redirection)
{
	redirect_slots(module, redirection, DT_RELA, DT_RELASZ);
	redirect_slots(module, redirection, DT_JMPREL, DT_PLTRELSZ);
	return 0;
}

void module_redirect_imports(const void *hidden, const void *hook)
{
	dl_iterate_phdr(redirect_module,
			&(struct redirection){ (uintptr_t)hidden, (uintptr_t)hook });
}

/* NOLINTEND(performance-no-int-to-ptr) */
