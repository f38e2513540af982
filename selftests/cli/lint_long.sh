#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each linter fails on a planted fault, in a small tree of its own. The module's builds are
# left out, for their time.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

for tool in shellcheck mypy clang-tidy-19 sphinx-build aarch64-linux-gnu-gcc; do
	command -v $tool >/dev/null || skip_all "no $tool; make lint installs it"
done
git init -q .
mkdir -p selftests Documentation user/lib/{util,judge}
cp -r "$ROOT"/selftests/{lint,lib,setup,tools} selftests
cp "$ROOT"/{.clang-tidy,.ruff.toml,.gitignore} .
cp "$ROOT"/Documentation/conf.py Documentation
tag='SPDX-License-Identifier: GPL-2.0'
echo "/* $tag */" >user/lib/judge/above.h

# verdict FAILING FILE TEXT: exactly those linters fail on such a file.
verdict()
{
	local status=0 printed

	printf '%b\n' "$3" >"$2"
	printed=$(selftests/lint "$2" 2>&1) || status=$?
	check_equal "$2 ${1:+fails }${1:-passes}" "$((${#1} > 0)) $1" \
		"$status $(sed -n 's/^FAIL //p' <<<"$printed" | paste -sd ,)"
	rm "$2"
}

c=user/lib/util/planted.c
verdict "" $c "// $tag\nint main(void)\n{\n\treturn 0;\n}"
verdict checkpatch $c "// $tag\nint main(void)\n{\n\treturn(0);\n}"
verdict clang-tidy $c "// $tag\nint main(int n, char **v)\n{\n\treturn n > 1 && n > 1;\n}"
verdict aarch64 $c "// $tag\n#include <asm/prctl.h>"
verdict unused $c "// $tag\nint dead(void)\n{\n\treturn 0;\n}"
verdict includes $c "// $tag\n#include \"user/lib/judge/above.h\""
verdict paths $c "// $tag\n/* See Documentation""/absent.rst. */"
verdict "SPDX tags" planted.sh '#!/bin/sh\necho'
verdict shellcheck planted.sh "#!/bin/sh\n# $tag\nrm \$1"
verdict ruff planted.py "# $tag\nimport os"
verdict mypy selftests/lib/planted.py "# $tag\nCOUNT: int = \"one\""
verdict "" README.md '[lint](selftests/lint)'
verdict paths README.md '[the map](ABSENT.md)'
page=Documentation/"index.rst"
verdict "" $page ".. $tag\n\nTitle\n=====\n\n:doc:\`index\`"
verdict Sphinx $page ".. $tag\n\nTitle\n=====\n\n:doc:\`absent\`"
touch data.txt
check_status "checking nothing is no pass" 2 selftests/lint data.txt
finish
