#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's recipe for a CI job, as in a container: no perf, and no perf_event_open().
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

command -v llvm-config-19 >/dev/null || skip_all "LLVM 19 is not installed"
cc -O2 -fno-reorder-blocks-and-partition -Wl,--emit-relocs -o prog "$ROOT"/selftests/workloads/spin_for.c
mkdir bin
ln -s "$PMU_USER" "$(llvm-config-19 --bindir)/perf2bolt" bin
cat >build-with-bolt.sh <<'END'
#!/bin/sh -e
perf record -e cycles:u -j any,u -o perf.data -- ./prog 200
perf2bolt -p perf.data -o perf.fdata prog
END
chmod +x build-with-bolt.sh
recipe=$(sed -n '/:name: wrap-ci/,/^[^ ]/s/^   \(pmu-user\)/\1/p' "$ROOT/Documentation/guide/wrap.rst")
confined=(env PATH="$PWD/bin" TMPDIR="$PWD" MAY_TRACE=1 "$BUILD/workloads/leaving" confine)

check_status "the script alone finds no perf" 127 "${confined[@]}" ./build-with-bolt.sh
check "the recipe" "${confined[@]}" /bin/sh -ec "$recipe"
check_match "says what took the place of what" 'in place of cycles:u: .* with no module' "$output"
check_match "and gives a profile" '^1 spin[^ ]* [0-9a-f]+ 1 spin' "$(<perf.fdata)"
check "plain samples, which perf could not take either" "${confined[@]}" \
	pmu-user wrap perf record -g -F 700 ./prog 50
check_match "come from a recorder" 'wrote [1-9][0-9]* samples' "$output"
finish
