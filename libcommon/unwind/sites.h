/* How to unwind from each place in one module's code, found when first asked for and then kept. */
#pragma once

#include "elf/file.h"
#include "unwind/rule.h"

/* An address, as either an instruction that was interrupted or a return address. */
struct site {
	const struct unwind_rule *rule; /* NULL with RULE_FROM_NOWHERE */
	uint64_t address;		/* link-time */
	uint64_t function_start;	/* from the FDE or Go's table, or 0 */
	uint8_t source;			/* enum rule_source */
	bool in_call;			/* the function is in the call before `address` */
	bool is_trampoline;    /* a return address that no call has pushed; then in_call is false */
	bool is_return_target; /* it follows a call, or is a trampoline; set for return addresses */

	/* Private: what has been worked out on demand. */
	bool was_measured;
	bool has_frame_size;
	int32_t frame_size;

	const void *note; /* for the user of the table; NULL at first */
};

struct site_table;

/* `elf` must outlive the table. Returns NULL unless it is a 64-bit file for a known processor. */
struct site_table *site_table_create(struct elf_file *elf);
void site_table_destroy(struct site_table *table);
const struct elf_file *site_table_file(const struct site_table *table);
const struct go_table *site_table_go(const struct site_table *table); /* or NULL */
DEFINE_AUTO(site_table);

/* Never NULL. Sites are valid until the table is cleared. */
struct site *site_table_find(struct site_table *table, uint64_t address, bool is_return_address);

/* Sets how far the frame pointer is above the stack pointer there, if that is a constant. */
bool site_frame_size(struct site_table *table, struct site *site, int32_t *frame_size);

/* Whether the next few instructions may branch to a root, as clone() does in the new thread. */
bool site_may_begin_thread(struct site_table *table, const struct site *site);

/* How many bytes site_table_clear() would free. */
size_t site_table_size(const struct site_table *table);
void site_table_clear(struct site_table *table);
