#!/usr/bin/env bats
# Other C libraries, a recorder that needs no library, and a package for another processor.

export BATS_TEST_TIMEOUT=900
load helpers
load record
load guest

own_make() {
	env -i PATH="$PATH" make -s -j"$(nproc)" -C "$ROOT" BUILD="$PWD/build" RUBY=false PERL=false CFLAGS=-O0 "$@"
}

# works: the headline pipeline of build/bin.
works() {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	build/bin/prof-record -q -- ./app 0.2 | build/bin/prof-symbolize -q | build/bin/prof-fold >out.folded
	assert_example app
}

@test "it builds on glibc 2.28 and its headers with no warning, and runs on that library" {
	local prefix=$JUDGES/glibc
	local sysroot=$prefix/x86_64-conda-linux-gnu/sysroot
	[[ -d $sysroot ]] || lacking 'run .ci/judges/glibc first'
	mkdir include && ln -s /usr/include/libiberty include
	own_make WERROR=1 CC="gcc --sysroot=$sysroot -B$sysroot/usr/lib64" DWARF_CPPFLAGS= \
		CPPFLAGS="-isystem $prefix/include -isystem $PWD/include" \
		LDFLAGS="-L$sysroot/usr/lib64 -L$sysroot/lib64 -L$prefix/lib -Wl,--disable-new-dtags,-rpath,$sysroot/lib64:$prefix/lib,--dynamic-linker,$sysroot/lib64/ld-linux-x86-64.so.2"
	works
}

@test "it builds on musl, and runs" {
	need musl-gcc
	local library
	mkdir include
	ln -s /usr/include/{linux,asm-generic,libiberty,yajl,{zstd,zstd_errors,zlib,zconf,lzma,libdeflate}.h,lzma} \
		"/usr/include/$(cc -dumpmachine)/asm" include
	musl-gcc -O1 -w -c "$FIXTURES/record/glibc_names.c"
	for library in dwarf iberty lzma deflate zstd z; do
		ln -s "$(cc -print-file-name=lib$library.a)" .
	done
	ln -s "$(cc -print-file-name=libyajl_s.a)" libyajl.a
	run -0 own_make CC=musl-gcc CPPFLAGS="-isystem $PWD/include" DWARF_CPPFLAGS='-isystem /usr/include/libdwarf' \
		LDFLAGS="-static -L$PWD" LDLIBS="$PWD/glibc_names.o" all
	refute_output --regexp 'warning: (implicit|format)'
	works
}

@test "the static recorder runs in an empty chroot that has only /proc" {
	unshare --mount true || skip 'needs a mount namespace'
	make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" static
	mkdir -p empty/proc
	cp "$BUILD/static/prof-record" empty
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	start ./app 60
	unshare --mount sh -c "mount --bind /proc empty/proc &&
		chroot empty /prof-record -q -p $PID --max-samples 150" >out.samples
	to_folded out.samples
	assert_example app
}

@test "a cross compiler makes a package for arm64" {
	need_guest aarch64
	need dpkg-shlibdeps
	build_for_aarch64
	make -s -C "$ROOT" WERROR=1 BUILD="$AARCH64_BUILD" CC="${AARCH64_CC[*]}" deb
	run -0 dpkg-deb --field "$AARCH64_BUILD"/profpipe_*_arm64.deb Depends
	assert_output --regexp 'libc6.*libdwarf1.*libzstd1'
}
