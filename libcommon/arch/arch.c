#include "arch/arch.h"

#include "base/memory.h"

static const struct arch *const arches[] = { &arch_x86_64, &arch_aarch64 };

const struct arch *arch_host(void)
{
#if defined(__x86_64__) && defined(__LP64__)
	return &arch_x86_64;
#elif defined(__AARCH64EL__) && defined(__LP64__)
	return &arch_aarch64;
#else
	return NULL;
#endif
}

const struct arch *arch_by_machine(unsigned machine)
{
	for (size_t i = 0; i < COUNT_OF(arches); i++)
		if (arches[i]->machine == machine)
			return arches[i];
	return NULL;
}

const struct arch *arch_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(arches); i++)
		if (strcmp(arches[i]->name, name) == 0)
			return arches[i];
	return NULL;
}

const char *arch_syscall_name(const struct arch *arch, int64_t number)
{
	/* Since Linux 5.1, a new system call gets the same number on every processor. */
	enum { FIRST_COMMON = 424 };
	static const char *const common_names[] = {
		/* clang-format off */
		[0] = "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
		[4] = "open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick",
		[10] = "pidfd_open", "clone3", "close_range", "openat2", "pidfd_getfd",
		[15] = "faccessat2", "process_madvise", "epoll_pwait2", "mount_setattr",
		[19] = "quotactl_fd", "landlock_create_ruleset", "landlock_add_rule",
		[22] = "landlock_restrict_self", "memfd_secret", "process_mrelease", "futex_waitv",
		[26] = "set_mempolicy_home_node", "cachestat", "fchmodat2", "map_shadow_stack",
		[30] = "futex_wake", "futex_wait", "futex_requeue", "statmount", "listmount",
		[35] = "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
		[39] = "setxattrat", "getxattrat", "listxattrat", "removexattrat", "open_tree_attr",
		[44] = "file_getattr", "file_setattr",
		/* clang-format on */
	};
	uint64_t index = (uint64_t)number;

	if (index < arch->syscall_count)
		return arch->syscall_names[index];
	index -= FIRST_COMMON;
	return index < COUNT_OF(common_names) ? common_names[index] : NULL;
}
