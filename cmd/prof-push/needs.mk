prof-push_NEEDS := curl/curl.h:libcurl4-openssl-dev
prof-push_LIBS := -lcurl
