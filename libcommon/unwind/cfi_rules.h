/*
 * A module's rules from call frame information (CFI), checked against its code.
 *
 * CFI is written to throw exceptions, so it may be right only at calls. clang before 15 describes
 * neither prologues nor epilogues on aarch64, and hand-written assembly often omits its pushes.
 * Where the code moves the stack and the CFI does not follow, the rule comes from the code.
 */
#pragma once

#include "base/arena.h"
#include "unwind/cfi_entry.h"
#include "unwind/code.h"
#include "unwind/rule.h"

/* Set `code`, which must outlive it, and zero the rest. */
struct cfi_rules {
	struct code *code;
	struct arena arena;
	struct table rows; /* lists, by the start of their function */
};

/* Frees what was worked out, and with it the expressions of rules. It can still be used. */
void cfi_rules_deinit(struct cfi_rules *rules);

/* How many bytes are held. */
size_t cfi_rules_size(const struct cfi_rules *rules);

/*
 * Sets the rule at `address`, which is in the code of `fde`, or with `in_call` is a return address
 * into it. Returns RULE_FROM_NOWHERE if the FDE is damaged.
 */
enum rule_source cfi_rules_find(struct cfi_rules *rules, const struct fde *fde, uint64_t address,
				bool in_call, struct unwind_rule *rule);
