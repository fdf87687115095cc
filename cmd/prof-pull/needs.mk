prof-pull_NEEDS := curl/curl.h:libcurl4-openssl-dev
prof-pull_LIBS := -lcurl
