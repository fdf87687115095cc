#!/usr/bin/env bash
set -e
printf 2.5%% >share
printf 200ms >duration
printf 10MiB >size
printf '%s\0' app --password 'two words' --api-key=k TOKEN=t -Ddb.secret=s >options
printf '%s\0' curl -u me:word -H 'Authorization: Bearer t' 'https://me:word@host/?token=t&a=b' >urls
printf '%s\0' sh -c "mysql -pword; app '{\"password\": \"a b\"}'" >quoted
