#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# --help, the man page and bash completion cover every command and option.
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=/dev/null
. /usr/share/bash-completion/bash_completion
# shellcheck source=user/pmu-user.bash
. "$ROOT/user/pmu-user.bash"

# completions WORD...: what Tab offers for the last word, on one line.
completions()
{
	COMP_WORDS=(pmu-user "$@")
	COMP_CWORD=$# COMP_LINE=${COMP_WORDS[*]} COMPREPLY=()
	COMP_LINE=${COMP_LINE// = /=}
	COMP_POINT=${#COMP_LINE}
	_pmu_user pmu-user 2>/dev/null
	printf '%s\n' "${COMPREPLY[@]}" | sort -u | paste -sd ' '
}

# missing_from TEXT OPTION...: the options that the text lacks.
missing_from()
{
	local option

	for option in "${@:2}"; do
		grep -Eq -- "(^| )$option([^a-z-]|$)" <<<"$1" || echo "$option"
	done
}

manual=$(MANWIDTH=200 LC_ALL=C man --warnings -l "$ROOT/user/pmu-user.1" 2>warnings)
check_equal "the man page formats cleanly" "" "$(<warnings)"
check_equal "an undocumented option would be noticed" --sum "$(missing_from "$manual" --json --sum)"

commands=$(pmu-user --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | paste -sd ' ')
check_equal "the commands" "dump export filter perf record status trace validate wrap" "$commands"
for command in $commands; do
	check "$command --help" pmu-user "$command" --help
	check_match "$command has examples" "^  .*pmu-user $command" "$output"
	# Its options are perf's.
	[[ $command != perf ]] || continue
	mapfile -t options < <(grep -Eo -- '^  (-., |    )--[a-z-]+' <<<"$output" | grep -o -- '--.*' |
			       grep -Ev -- '--(help|usage|version)')
	section=$(awk -v name="   $command" '/^ {0,3}[^ ]/ { on = $0 == name } on' <<<"$manual")
	check_equal "the man page has the ${#options[@]} options of $command" "" \
		"$(missing_from "$section" "${options[@]:-none}")"
	check_equal "so has completion" "" \
		"$(missing_from "$(completions "$command" --)" "${options[@]}")"
	check_status "$command refuses an unknown option" 2 pmu-user "$command" --nonsense
done
check_status "no command" 2 pmu-user
check_status "an unknown command" 2 pmu-user nonsense

touch some.data
check_equal "completes a command" record "$(completions rec)"
check_equal "a filter in a list" "u,ind_call u,ind_jmp" "$(completions record -j u,ind)"
check_equal "an event" cpu-clock "$(completions record -b -e cpu-c)"
check_equal "a term, from the table" ext_lbr/depth,balance "$(completions record -e ext_lbr/depth,ba)"
check_equal "a term's value" skylake "$(completions record -e ext_lbr/model = sk)"
check_equal "the command to wrap" pmu-user "$(completions wrap --recorder ptrace pmu-us)"
check_equal "a model" nehalem "$(completions filter --model ne)"
check_equal "a file" some.data "$(completions dump so)"
check_equal "the command to record" pmu-user "$(completions record -F 99 -b pmu-us)"
check_equal "also after --" pmu-user "$(completions record -e cycles : u -- pmu-us)"

check "status, which needs no module" pmu-user status
check_match "it describes the hardware" 'branch stacks +(yes|no|unknown)' "$output"
finish
