# Compares the folded stacks of the second file with the expected ones of the first.
# See assert_stacks in tests/helpers.bash.
BEGIN { FS = ";"; is_named["[truncated]"]; is_known[""] }

NR == FNR {
	is_missing[$0]
	path = ""
	for (i = 2; i <= NF; i++) {
		is_named[$i]
		is_known[path = path ";" $i]
	}
	next
}

{
	sub(/ [0-9]+$/, "")
	path = last = ""
	for (i = 2; i <= NF; i++)
		if ($i in is_named && $i != last)
			path = path ";" (last = $i)
	delete is_missing[$1 path]
	if (!(path in is_known) && !index($0, ";[truncated]")) {
		print "unknown:", $0
		status = 1
	}
}

END {
	for (stack in is_missing) {
		print "missing:", stack
		status = 1
	}
	exit status
}
