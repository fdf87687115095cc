clickhouse_NEEDS := curl/curl.h:libcurl4-openssl-dev
