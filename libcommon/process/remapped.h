/* Loaders for huge pages replace a program's text by a copy in anonymous memory, at its address. */
#pragma once

#include "process/address_space.h"

/* The region of a file that `mapping`, which is anonymous, is a copy of; or NULL. */
const struct region *find_remapped_text(const struct address_space *space, int32_t pid,
					const struct observed_mapping *mapping);
