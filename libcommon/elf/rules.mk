# Of libdwarf, only the constants in dwarf.h are used. Set DWARF_CPPFLAGS if that is elsewhere.
ELF_LIBS = -liberty -llzma -ldeflate
