/*
 * libdwarf, the same in its release of 20210528 and in those numbered 0.x and 2.x. Include this
 * instead of its own headers, and keep to calls that all of them have.
 */
#pragma once

#include <dwarf.h>
#include <libdwarf.h>

/* The types in which the frame-rule calls give their answers. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
#define LIBDWARF_IS_NUMBERED 1
typedef Dwarf_Unsigned libdwarf_frame_number;
#else
#define LIBDWARF_IS_NUMBERED 0
typedef Dwarf_Signed libdwarf_frame_number;
#define dwarf_dealloc_fde_cie_list dwarf_fde_cie_list_dealloc
#endif
