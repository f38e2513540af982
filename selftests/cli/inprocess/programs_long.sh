#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real programs and runtimes under the in-process recorder: their output is unchanged, they
# give samples, and validate finds nothing wrong.
# timeout: 1200
# shellcheck disable=SC2016
# shellcheck source=selftests/lib/inprocess.sh
. "$ROOT/selftests/lib/inprocess.sh"

export CCACHE_DISABLE=1
program=$ROOT/selftests/workloads/real-program
"$program" --prepare .
source=(-D_GNU_SOURCE -I"$ROOT" -O2 -S -o - "$ROOT/kmod/lib/engine/softfloat.c")

# proves TITLE PATTERN COMMAND...: samples have a thread or object whose name matches.
proves()
{
	if ! command -v "$3" >/dev/null; then
		skip "$1" "$3 is not installed"
		return
	fi
	runs_alike "$1" "${@:3}"
	check_match "$1: it has samples" "$2" "$(perf script -F comm,ip,dso)"
	check "$1: every sample is true" pmu-user validate perf.data
}

proves gcc '/cc1\)' gcc "${source[@]}"
proves clang 'libLLVM|libclang' clang-19 "${source[@]}"
proves python3 '/python3' "$program" . python3
if command -v node >/dev/null; then
	proves node 'perf-[0-9]+\.map' "$program" . node 5
else
	skip node "it is not installed"
fi
proves "xz -T2" liblzma "$program" . xz
check "xz -T2: both workers have samples" \
	test "$(perf script -F tid,ip,dso | awk '/liblzma/ { print $1 }' | sort -u | wc -l)" -ge 2

printf '%s\n' 'all: a b c d e f' 'a b c d e f: ; @./lua-bench bench.lua 10' >Makefile
proves "make -j" lua-bench env -u MAKEFLAGS -u MAKELEVEL make -j4
check_equal "make -j: every job has samples" 6 "$(processes_in luaV_execute)"

# Compiled code whose null checks and safepoints fault, and a collector that moves memory.
cat >Churn.java <<'EOF'
public class Churn {
	public static void main(String[] arguments) {
		var map = new java.util.HashMap<Integer, String>();
		long sum = 0;
		for (int i = 0; i < 3000000; i++) {
			try {
				sum += map.put(i % 50000, "n" + i).length();
			} catch (NullPointerException none) {
				sum++;
			}
		}
		System.out.println(sum);
	}
}
EOF
proves "a JVM" 'libjvm' java -Xmx64m -XX:-UsePerfData Churn.java

# Rust gives each thread a small alternate stack, and reports an overflow from it.
cat >threads.rs <<'EOF'
fn main() {
    let work = || (0..600_000u64).map(|i| (i * i % 9973, i)).collect::<std::collections::BTreeMap<_, _>>();
    for thread in [std::thread::spawn(work), std::thread::spawn(work)] {
        println!("{}", thread.join().unwrap().len());
    }
    assert!(std::process::Command::new("true").status().unwrap().success());
}
EOF
if rustc -O threads.rs 2>/dev/null; then
	proves "a Rust program" '/threads\)' ./threads
else
	skip "a Rust program" "rustc is not installed"
fi

cat >leak.c <<'EOF'
#include <pthread.h>
#include <stdlib.h>

void *volatile kept;

static void *churn(void *unused)
{
	for (int i = 0; i < 400000; i++)
		free(kept = calloc(1, 1 + i % 200));
	return kept = NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, churn, NULL);
	pthread_join(thread, NULL);
	for (int i = 0; argc > 1 && i < 100; i++)
		kept = malloc(77);
	return 0;
}
EOF
for compiler in gcc clang-19; do
	$compiler -O1 -fsanitize=address -pthread -o leak leak.c
	proves "$compiler's ASan" 'leak' env ASAN_OPTIONS=detect_leaks=1 ./leak
	check_status "$compiler's ASan: a leak fails the program" 1 \
		env ASAN_OPTIONS=detect_leaks=1 "${record[@]}" -- ./leak please
	check_match "$compiler's ASan: and is reported" 'LeakSanitizer: detected memory leaks' "$output"
done

if command -v gdb >/dev/null; then
	gdb=(gdb -q -nx -batch -ex 'set debuginfod enabled off')
	check "gdb inside a recording" "${record[@]}" -- "${gdb[@]}" \
		-ex 'break lua_close' -ex run -ex backtrace -ex continue --args ./lua-bench bench.lua 20
	check_match "it stops at its breakpoint" '^#1 .* in main ' "$output"
	check_match "and at nothing else" 'exited normally' "$output"
	finds "its program" luaV_execute
	check "gdb around a recording" "${gdb[@]}" -ex 'set follow-fork-mode child' \
		-ex 'set breakpoint pending on' -ex 'break lua_close' -ex run -ex continue \
		-ex 'shell sleep 2' --args "${record[@]}" -- ./lua-bench bench.lua 20
	check_match "it stops at its breakpoint" 'Breakpoint 1, .* lua_close' "$output"
	finds "its program" luaV_execute
else
	skip gdb "it is not installed"
fi

# Before glibc 2.34 threads are another library's, and a program without them has no dlsym().
if flags=$("$ROOT/selftests/setup/sysroot" glibc-2.28 2>/dev/null); then
	for name in leaving own_state; do
		# shellcheck disable=SC2086
		cc $flags -O2 -D_GNU_SOURCE -I"$ROOT" -o $name "$ROOT/selftests/workloads/$name.c" \
			-pthread -ldl -lrt
	done
	runs_alike "glibc 2.28" env -i "PATH=$PWD:$PATH" leaving children
	finds "glibc 2.28" sampled 11
	for case in blocked-thread racing-unmap; do
		proves "glibc 2.28: $case" '/own_state' ./own_state $case
	done
	echo 'int main(void) { for (volatile int i = 0; i < 1e8; i++); }' >alone.c
	# shellcheck disable=SC2086
	cc $flags -o alone alone.c
	proves "glibc 2.28 and no other library" '/alone' ./alone
else
	skip "glibc 2.28" "its sysroot needs micromamba"
fi

chmod a+rx .
check "with Yama at 3 and perf events closed" "$ROOT/selftests/qemu/run" --no-module --share . -- \
	sh -c 'sysctl -q kernel.yama.ptrace_scope=3 kernel.perf_event_paranoid=3 &&
		as-user pmu-user record -b -o - -- ./lua-bench bench.lua 2 >perf.data'
finds "with Yama at 3" luaV_execute
finish
