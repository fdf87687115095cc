# Where libdwarf is. DWARF_CPPFLAGS and DWARF_LIBS may be set to choose another copy.
DWARF_CPPFLAGS ?= -isystem /usr/include/libdwarf
DWARF_LIBS ?= -ldwarf -liberty
ELF_LIBS = $(DWARF_LIBS) -llzma -ldeflate
