prof-dump_LIBS = $(ELF_LIBS)
