/* Container managers name their cgroups after the containers. */
#pragma once

#include "stream/catalog.h"

/*
 * The container that a cgroup's path belongs to, as the manager lists it, or NULL: the first 12
 * digits of an id of Docker, Podman, containerd or CRI-O, or the name that LXC or nspawn has.
 */
const char *container_of_cgroup(const char *path, struct catalog *catalog);
