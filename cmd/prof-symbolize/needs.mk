prof-symbolize_LIBS = $(ELF_LIBS)
