prof-record_LIBS = $(ELF_LIBS)
