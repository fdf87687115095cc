prof-symbolize_LIBS = $(DWARF_LIBS) $(ELF_LIBS)
