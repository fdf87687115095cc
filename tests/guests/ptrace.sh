#!/bin/bash
# The fallback for an ordinary user, under Ubuntu's Yama.

scenes=('transfer writev pipe ignored' 'transfer recvmsg unix' timeouts)

echo 1 >/proc/sys/kernel/yama/ptrace_scope
step alone as_user bash -c "$(printf './unharmed %s; ' "${scenes[@]}") exit 7"
step recorded as_user prof-record -o out.samples -- bash -c "$(printf './unharmed %s; ' "${scenes[@]}") exit 7"
