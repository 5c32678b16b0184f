#!/usr/bin/env bash
# Two builds of the example engine must both succeed and print the same, in fewer passes than tokens.
# Usage: compare-engines.sh ENGINE OTHER_ENGINE REQUESTS
set -euo pipefail

found=$("$2" "$3")
expected=$("$1" "$3")
summary=${found##*$'\n'}
echo "$summary"
diff <(echo "$expected") <(echo "$found")
read -r _ _ _ _ tokens _ _ passes _ <<<"$summary"
((passes < tokens))
