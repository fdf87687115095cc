# Guest machines under qemu, with no network. They show what is right, never how fast it is.
#
#   x86_64        Debian's Linux 6.1, with the programs of this host
#   x86_64-5.10   the same on Linux 5.10
#   aarch64       Linux 6.1, with the arm64 packages of .ci/judges/guests
#   aarch64-16k   the same on Linux 6.12 with 16 KB pages
#
# Let the tests of a file share one boot: call guest_run in setup_file, with a script that calls
# `step NAME COMMAND...` for each. See tests/guests/main for that, and for `as_user COMMAND...`.
# shellcheck disable=SC2153,SC2034 # the variables are shared with helpers.bash and with bats

GUESTS=$JUDGES/guests
AARCH64_ROOT=$GUESTS/aarch64/root
AARCH64_BUILD=$BUILD/aarch64
AARCH64_CC=(aarch64-linux-gnu-gcc "--sysroot=$AARCH64_ROOT")

# need_guest KIND
need_guest() {
	need "qemu-system-${1%%-*}" cpio
	[[ -e $GUESTS/$1/vmlinuz ]] || lacking "the $1 guest is missing: run .ci/judges/guests"
	[[ $(uname -m) == x86_64 ]] || skip "the guests need an x86-64 host"
	[[ $1 != aarch64* ]] || need aarch64-linux-gnu-gcc
}

# Brings the commands and the test programs in $AARCH64_BUILD up to date.
build_for_aarch64() {
	mkdir -p "$AARCH64_BUILD"
	env -u CFLAGS flock "$AARCH64_BUILD" make -s -j"${GUEST_BUILD_JOBS:-$(nproc)}" -C "$ROOT" WERROR=1 \
		BUILD="$AARCH64_BUILD" CC="${AARCH64_CC[*]}" all unit-tests
}

# write_initramfs KIND FOLDER: the settings reach the guest's script as its environment.
write_initramfs() {
	local system='' build=$BUILD
	[[ $1 != aarch64* ]] || system=$AARCH64_ROOT build=$AARCH64_BUILD
	cp -R "$GUESTS/$1/initramfs" "$2/initramfs"
	cp "$ROOT/tests/guests/init" "$2/initramfs"
	echo "export GUEST_SYSTEM=${system@Q} GUEST_FOLDER=${PWD@Q}" \
		"ROOT=${ROOT@Q} BUILD=${build@Q} JUDGES=${JUDGES@Q}" >"$2/initramfs/settings"
	(cd "$2/initramfs" && find . | cpio --quiet --create --format newc) >"$2/initramfs.cpio"
}

# guest_run KIND SCRIPT [QEMU_OPTION]...
#
# Runs the bash script as root, in a copy of the current folder that has the same path, and then
# copies that back. Our commands are on its PATH; $ROOT, $BUILD and $JUDGES can be read. Prints the
# script's output and returns its status. An option such as `-smp 16` replaces the default, and
# GUEST_KERNEL_OPTIONS adds to the kernel's command line. As on any Debian, perf_event_paranoid is 3.
guest_run() {
	local kind=$1 exchange status=1 console=ttyS0 machine=(-machine q35 -cpu 'max,la57=off')
	# With a thread for each CPU, qemu 7.2 can hang while an x86 kernel patches its own code.
	local accelerator=tcg,thread=single
	need_guest "$kind"
	if [[ $kind == aarch64* ]]; then
		build_for_aarch64 || return
		accelerator=tcg,thread=multi
		console=ttyAMA0 machine=(-machine virt -cpu 'max,pmu=on,pauth-impdef=on,sve=off,sme=off')
	fi
	exchange=$(mktemp -d)
	cp "$2" "$exchange/script"
	cp -R --preserve=mode,timestamps . "$exchange/in"
	write_initramfs "$kind" "$exchange"
	timeout --foreground "${GUEST_TIMEOUT:-900}" \
		"qemu-system-${kind%%-*}" "${machine[@]}" -accel "$accelerator" \
		-smp 2 -m 2048 -nodefaults -nic none -display none -no-reboot -serial "file:$exchange/console" \
		-kernel "$GUESTS/$kind/vmlinuz" -initrd "$exchange/initramfs.cpio" \
		-append "console=$console quiet panic=-1 mitigations=off cryptomgr.notests ${GUEST_KERNEL_OPTIONS:-}" \
		-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
		-virtfs "local,path=$exchange,mount_tag=exchange,security_model=none" \
		"${@:3}" </dev/null 3>&- || echo "qemu ended with status $?"
	cat "$exchange/log" || true
	if [[ -s $exchange/status ]]; then
		cp -Rf --preserve=mode,timestamps "$exchange/out/." . && status=$(<"$exchange/status")
	else
		echo "The guest did not finish. Its console:"
		tail -n 40 "$exchange/console"
	fi
	rm -rf "$exchange"
	return "$status"
}

# guest_step NAME [STATUS]: after guest_run in $BATS_FILE_TMPDIR, goes there, sets $output and
# $stderr to those of the step, and asserts its status, which is 0 by default.
guest_step() {
	cd "$BATS_FILE_TMPDIR" || return
	[[ -e $1.status ]] || fail "the guest did not run the step $1" || return
	output=$(<"$1.out") stderr=$(<"$1.err")
	mapfile -t lines <"$1.out"
	[[ $(<"$1.status") == "${2:-0}" ]] || fail "$1 ended with status $(<"$1.status"): $stderr"
}

# A compiler option for the programs that guests record.
COUNTED_CLOCK=--include=$ROOT/tests/fixtures/guest/counted_clock.h

# assert_duty: out.folded has both functions of `waits duty`.
assert_duty() {
	assert_stacks 'waits;_start;main;duty;'{compute,rest}
}
