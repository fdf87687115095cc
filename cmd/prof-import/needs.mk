prof-import_LIBS = $(ELF_LIBS)
