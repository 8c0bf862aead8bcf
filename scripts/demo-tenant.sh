#!/usr/bin/env bash
# The end of `make demo`: a pull, a previewed push and its undo, with our own server in the part of a Collibra tenant.
set -euo pipefail
cd "$(dirname "$0")/.."
unset "${!COLLIBRA_@}" "${!IMPORTER_@}" # in a developer's shell, these are about real systems

folder=$(mktemp -d)
server=
clean_up() {
    if [ -n "$server" ]; then kill "$server" 2>/dev/null && wait "$server" || true; fi
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 130' HUP INT TERM

tenant() { importer --db "$folder/tenant.db" "$@"; }
show() {
    printf '\n$ importer %s\n' "$*"
    importer --db "$folder/copy.db" "$@"
}

printf '\n# Starting a throwaway tenant that holds the warehouse: importer serve --strict\n'
tenant run fixtures/warehouse.json >/dev/null
before=$(tenant export)
COLLIBRA_TOKEN=$(tenant keys create demo --scope catalog:write 2>/dev/null)
export COLLIBRA_TOKEN
importer --db "$folder/tenant.db" serve --strict --port 0 >"$folder/server.log" 2>&1 &
server=$!
until url=$(grep -so 'Listening on .*' "$folder/server.log"); do
    kill -0 "$server" 2>/dev/null || { cat "$folder/server.log" >&2 && exit 1; }
    sleep 0.1
done

show pull "${url#Listening on }"
show sync warehouse fixtures/warehouse-next-night.json
show push --dry-run | tee "$folder/preview"
show push --expect "$(sed -n 's/.* Plan //p' "$folder/preview")"
[ "$(tenant export)" != "$before" ]
show undo last
show push --delete
show status

diff <(echo "$before") <(tenant export)
printf '\n# The tenant holds exactly what it held before the push.\n'
