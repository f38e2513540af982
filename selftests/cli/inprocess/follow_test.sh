#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The in-process recorder follows a program everywhere, or says where it could not.
# shellcheck disable=SC2016,SC2317  # commands for other shells; check() calls the functions
# shellcheck source=selftests/lib/inprocess.sh
. "$ROOT/selftests/lib/inprocess.sh"

libraries=("$BUILD"/workloads/lifecycle_{first,second}.so)
"$ROOT/selftests/workloads/lua/build" .
lua=(./lua-bench bench.lua 15)
cc -O2 -static -pthread -o static "$ROOT/selftests/workloads/lifecycle.c" 2>/dev/null

deepest()
{
	perf script -G -F brstack | awk '{ print NF }' | sort -n | tail -n 1
}

# chooses TITLE RECORDER COMMAND...: the closing line and the recording name it.
chooses()
{
	output=$("${@:3}" 2>&1)
	check_match "$1: $2" "wrote [0-9]+ samples .*, by $2\$" "$output"
	check_match "$1: the recording says so" "version.*$2" "$(perf report --header-only 2>&1)"
}

auto=(pmu-user record --no-module -b)
chooses "with no module" inprocess "${auto[@]}" -- "${lua[@]}"
check_equal "the depth makes up for the rate" 127 "$(deepest)"
chooses "with neither ptrace nor perf events" inprocess leaving confine "${auto[@]}" -- "${lua[@]}"
finds "so confined" luaV_execute
chooses "a rate with no perf events" ptrace env MAY_TRACE=1 leaving confine "${auto[@]}" -F 500 -- true
check_match "with the cause" 'needs a perf event' "$output"
chooses "a static program" ptrace "${auto[@]}" -- ./static
printf '#!%s\n' "$PWD/static" >script && chmod +x script
check_status "its script is refused by name" 2 "${record[@]}" -- ./script
check_match "with the cause" 'static program' "$output"
check_status "-p is refused by name" 2 "${record[@]}" -p $$
printf '%s\n' '.section .note.go.buildid, "a", @note' '.long 4, 4, 4' '.ascii "Go\0\0abcd"' \
	'.section .note.GNU-stack, "", @progbits' >go.s
echo 'int main(void) { return 0; }' >main.c
cc -o go go.s main.c
chooses "a program with Go's note" ptrace "${auto[@]}" -- ./go

if "${record[@]}" -F 2000 -- leaving child >/dev/null 2>&1; then
	count=$(perf script -F period | grep -cw 500000)
	check "-F 2000 gives $count samples in 80 ms" test "$count" -gt 100 -a "$count" -lt 220
	check_equal "and the usual depth" 32 "$(deepest)"
else
	skip "an explicit rate" "perf_event_open() is not allowed here"
fi
for options in "-j any_call,u" "-d -g -I" "-b -d -g -I" "-b -e ext_lbr/model=nehalem/u"; do
	# shellcheck disable=SC2086
	check "$options" pmu-user record --recorder=inprocess $options -- "${lua[@]}"
	check "$options: every sample is true" pmu-user validate perf.data
	[[ $options != *-d* ]] ||
		check_match "$options: perf sees loads" 'OP LOAD' "$(perf script -G -F data_src)"
done
check_equal "a model bounds the depth" 16 "$(deepest)"

check_status "threads, fork, dlopen and exec" 7 "${record[@]}" -- "$BUILD/workloads/lifecycle" "${libraries[@]}"
check_equal "with no warning" "" "$output"
for name in in_{thread,child,first,second,orphan} after_exec; do
	check_equal "$name() has samples" 1 "$(processes_in "$name")"
done
check "and all are true" pmu-user validate perf.data
check_match "a thread's new name is recorded" 'orphan' "$(perf script -F comm)"
"${record[@]}" --no-inherit -- "$BUILD/workloads/lifecycle" 2>/dev/null
check_equal "--no-inherit leaves threads and children out" "" "$(perf script -F ip,sym | grep ' in_')"
old_kernel=(env NO_MAP_QUERY=1 leaving confine "${record[@]}" --)
check_status "with only the whole list of mappings" 7 "${old_kernel[@]}" \
	"$BUILD/workloads/lifecycle" "${libraries[@]}"
finds "a library in another's place" in_second
check "new code among many mappings" "${old_kernel[@]}" hard_to_follow mappings 20000 200
check_match "is announced" 'MMAP2.*r-x.*//anon' "$(pmu-user dump perf.data)"
runs_alike "every way to start a child" env -i "PATH=$PATH" leaving children
finds "every way to start a child" sampled 11
for ending in end-at-once:0 crash:139 get-killed:137; do
	check_status "${ending%:*}" "${ending#*:}" prlimit --core=0 "${record[@]}" -- leaving "${ending%:*}"
	finds "${ending%:*}" sampled
done

check "children that cannot be followed run" "${record[@]}" -- sh -c './static; ./go; leaving child'
check_match "a static one is named" 'static\[[0-9]+\]: not recorded: a static' "$output"
check_match "and Go's" 'go\[[0-9]+\]: not recorded: a Go' "$output"
if "$BUILD/workloads/i386" 2>/dev/null; then
	check_match "and a 32-bit one" 'i386\[[0-9]+\]: not recorded: a 32-bit' \
		"$("${record[@]}" -- sh -c '"$0"; true' "$BUILD/workloads/i386" 2>&1)"
else
	skip "a 32-bit child" "this kernel runs none"
fi
check_match "a thread that cannot be followed is warned of" 'fifth of the user time is missing' \
	"$("${record[@]}" -- leaving hidden-thread 2>&1)"
check_match "and one that gets no timer" 'threads gave no samples.*ulimit -i' \
	"$(prlimit --sigpending=0 "${record[@]}" -- leaving child 2>&1)"

check "a recorder that is stopped stalls nobody" "${record[@]}" -m 1 -- \
	sh -c 'kill -STOP $PPID; for i in 1 2 3 4 5 6 7 8; do leaving child; done; kill -CONT $PPID'
check_match "samples are lost and counted" '[0-9]+ records were lost' "$output"
check "the rest are true" pmu-user validate perf.data
check_match "a recorder that is killed harms nobody" '^ignored 0 blocked 0$' \
	"$("${record[@]}" -- sh -c 'kill -KILL $PPID; sleep 0.2; env -i "$(which leaving)" child' 2>&1 | xargs)"

if unshare --user --map-root-user --pid --fork --mount-proc true 2>/dev/null; then
	twice='for i in 1 2; do unshare -Urpf --mount-proc leaving child >/dev/null & done; wait'
	check "two pid namespaces" "${record[@]}" -- sh -c "$twice"
	finds "two pid namespaces" sampled 2
	check "another namespace's /proc" unshare -Urpf "${record[@]}" -- leaving child
	finds "another namespace's /proc" sampled
else
	skip "namespaces" "none can be made here"
fi
if ((EUID == 0)); then
	cp "$PMU_USER" "$BUILD/workloads/leaving" .
	chmod 777 .
	runs_alike "a change of user" ./leaving change-user
	finds "a change of user" sampled
	nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	rm perf.data*
	check "it needs no root" "${nobody[@]}" ./pmu-user "${record[@]:1}" -- ./leaving child
	chown 0 perf.data
	finds "with no root" sampled
	install -o 65533 -m 4755 /bin/true set-uid
	chooses "a set-user-ID program" ptrace "${auto[@]}" -- ./set-uid
else
	skip "other users" "that needs root"
fi

is_fair "work between two ticks" 40 "${record[@]}" -- in_step between 300
is_fair "the same with no perf events" 40 leaving confine "${record[@]}" -- in_step between 300
is_fair "work across each tick" 40 "${record[@]}" -- in_step across 300
finish
