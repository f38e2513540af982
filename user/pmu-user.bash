# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# bash completion for pmu-user. Commands, options and terms come from its own --help.

_pmu_user_offer()
{
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Completes the last item of a comma-separated list, after a prefix if there is one.
_pmu_user_offer_item()
{
	local item=${cur##*[,/]}

	mapfile -t COMPREPLY < <(compgen -P "${cur%"$item"}" -W "$*" -- "$item")
}

# _pmu_user_terms PMU [TERM]: the module's terms, or the words that one of them takes.
_pmu_user_terms()
{
	local lines

	lines=$("$program" record --help | sed -n "/^Terms of $1,/,/^\$/p")
	if (($# > 1)); then
		sed -n "s/^  $2=\\([a-z|]*\\).*/\\1/p" <<<"$lines" | tr '|' ' '
	else
		sed -n 's/^  \([a-z][a-z0-9_]*\).*/\1/p' <<<"$lines"
	fi
}

_pmu_user_events()
{
	local devices=/sys/bus/event_source/devices pmu path names=()

	pmu=${cur%%/*}
	pmu=${pmu##*[,{]}
	if [[ $cur =~ /(.*,)?([a-z_]+)=([a-z]*)$ ]]; then
		cur=${BASH_REMATCH[3]}
		_pmu_user_offer "$(_pmu_user_terms "$pmu" "${BASH_REMATCH[2]}")"
		return
	elif [[ $cur == */* ]]; then
		mapfile -t names < <(_pmu_user_terms "$pmu")
		for path in "$devices/$pmu"/{format,events}/*; do
			[[ -f $path && ${path##*/} != *.* ]] && names+=("${path##*/}")
		done
	else
		names=(cycles instructions branches branch-misses cache-misses cpu-clock page-faults
		       ext_lbr/)
		for path in "$devices"/*/format; do
			path=${path%/format}
			[[ -d $path ]] && names+=("${path##*/}/")
		done
	fi
	_pmu_user_offer_item "${names[@]}"
	[[ ${COMPREPLY[0]-} != */* ]] || compopt -o nospace
}

# Fails unless the word before the cursor is an option that takes a value.
_pmu_user_value()
{
	case $command:$prev in
	record:-e | record:--event)
		_pmu_user_events ;;
	record:-j | record:--branch-filter)
		_pmu_user_offer_item "$filters" ;;
	record:-p | record:--pid)
		_pids ;;
	record:-k | record:--clockid)
		_pmu_user_offer monotonic monotonic_raw realtime boottime tai ;;
	*:--recorder)
		_pmu_user_offer auto inprocess ptrace ;;
	wrap:--terms)
		_pmu_user_offer_item "$(_pmu_user_terms ext_lbr)" ;;
	record:--call-graph)
		_pmu_user_offer fp dwarf ;;
	record:-o | record:--output | dump:-i | trace:-i | validate:-i | *:--input | \
	export:-[io] | export:--output | export:--binary)
		_filedir ;;
	export:--format)
		_pmu_user_offer bolt profgen ;;
	record:-[FcCmtD] | record:--freq | record:--count | record:--cpu | record:--mmap-pages | \
	record:--tid | record:--delay | record:--max-size | record:--switch-max-files)
		;;
	filter:-m | filter:--model)
		_pmu_user_offer "$(_pmu_user_terms ext_lbr model)" ;;
	*:--trigger)
		_pmu_user_offer "$(_pmu_user_terms ext_lbr trigger | sed 's/^timer//')" ;;
	*:--min-checked)
		;;
	*:--symfs)
		_filedir -d ;;
	*)
		return 1 ;;
	esac
	return 0
}

# Prints where the COMMAND of record or wrap starts in COMP_WORDS, if that is not after the cursor.
_pmu_user_command_start()
{
	local valued='^(-[a-zA-Z]*[ejpoFcCmtDk]|--(event|branch-filter|pid|output|call-graph'
	local at

	valued+='|freq|count|cpu|mmap-pages|tid|delay|clockid|max-size|switch-max-files'
	valued+='|recorder|terms)|[=:])$'
	for ((at = 2; at <= COMP_CWORD; at++)); do
		if [[ ${COMP_WORDS[at - 1]} == -- ]]; then
			break
		elif [[ ${COMP_WORDS[at]} != [-=:]* && ! ${COMP_WORDS[at - 1]} =~ $valued ]]; then
			break
		fi
	done
	((at <= COMP_CWORD)) && echo "$at"
}

_pmu_user()
{
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split command start program=$1
	local filters='any any_call any_ret call cond ind_call ind_jmp u k save_type'

	_init_completion -s -n := || return
	command=${words[1]}
	if ((cword == 1)); then
		_pmu_user_offer --help --version \
			"$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
	elif [[ $command == record || $command == wrap ]] && start=$(_pmu_user_command_start); then
		_command_offset "$start"
	elif [[ $command == perf ]]; then
		_command_offset 1
	elif _pmu_user_value || [[ $split == true ]]; then
		return
	elif [[ $cur == -* || $command == status ]]; then
		_pmu_user_offer "$("$1" "$command" --usage 2>/dev/null | grep -o -- '--[a-z][a-z-]*')"
	elif [[ $command == filter ]]; then
		_pmu_user_offer_item "$filters"
	else
		_filedir
	fi
}

complete -F _pmu_user pmu-user
