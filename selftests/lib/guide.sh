# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests that run the manual's own commands.

# block NAME: the commands in the guides' code block of that name.
block()
{
	awk -v name="$1" '$1 == ":name:" { inside = $2 == name; next }
			  /^[^ ]/ { inside = 0 }
			  inside && NF { print; found = 1 }
			  END { exit !found }' "$ROOT"/Documentation/guide/*.rst
}
