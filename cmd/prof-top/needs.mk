prof-top_NEEDS := capstone/capstone.h:libcapstone-dev curses.h:libncurses-dev
prof-top_LIBS := -lcapstone -ldeflate -lncursesw -ltinfo
