#!/bin/sh
# kavosh {{ command }}, as Hadoop jobs with no driver. Usage: sh THIS [INPUT [OUTPUT]]
set -eu
input=${1:-}
output={{ output | word }}
output=${2:-$output}
output=${output%/}

fs() { {{ hadoop | words }} fs "$@"; }
fail() { printf 'kavosh: %s\n' "$2" >&2; exit "$1"; }
told() { printf '%s\n' "$outcome" | sed -n "s/^$1 //p"; }
total() { told "$1" | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
job() {
    title=$1 began=$(date +%s)
    shift
    { "$@" 2>&1 && echo "$title succeeded."; } | tee "$log" >&2
    id=$(sed -n 's/.*Running job: //p' "$log") url=$(sed -n 's/.*The url to track the job: //p' "$log")
    grep -qx "$title succeeded." "$log" || fail 1 "$title failed on Hadoop. $id $url"
    jobs="${jobs:+$jobs, }{\"title\": \"$title\", \"id\": \"$id\", \"url\": \"$url\", \"seconds\": $(($(date +%s) - began))}"
}

case $output in
    *[][*?{}\\]*) fail 2 "Hadoop would take $output for a glob. Name another folder." ;;
    */*) parent=${output%/*} ;;
    *) parent=. ;;
esac
{% if not overwrite %}
if fs -test -e "$output"; then
    fail 2 "$output exists already. Name a new folder, or print the commands with --overwrite."
fi
{% endif %}

# Each run has folders of its own: one for its jobs, and one beside the result, where that waits until it is whole.
run=$(od -An -N6 -tx1 /dev/urandom | tr -d ' \n') log=$(mktemp) jobs=
work={{ scratch | word }}/kavosh-run-$run
waiting=$parent/_kavosh-$run
trap 'rm -f "$log"; fs -rm -r -f -skipTrash "$work" "$waiting" > /dev/null' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
fs -D fs.permissions.umask-mode=077 -mkdir -p "$work"

{% for title, words in jobs %}
job {{ title | word }} {{ words | words }}
{% endfor %}

outcome=$(fs -cat "$waiting/_reports/*")
[ -z "$(told error)" ] || fail "$(told status | head -n 1)" "$(told error | awk '!seen[$0]++')"
told said >&2
{% if summary %}
printf '{ %s, "baskets": %s, "rows": %s, "jobs": [%s]}\n' "$(told json)" "$(total baskets)" "$(total rows)" "$jobs" \
    > {{ summary | word }}
{% endif %}
{% if needs_rows %}
[ "$(total rows)" != 0 ] || fail 1 "The result has no rows, so nothing was written (--fail-if-empty)."
{% endif %}
{% if overwrite %}
if fs -test -e "$output"; then
    fs -mv "$output" "$waiting-replaced"
fi
{% endif %}
fs -mv "$waiting/${output##*/}" "$parent/" || fail 1 "Cannot put the result in $output. Whatever is there is kept."
fs -touchz "$output/_SUCCESS"
{% if overwrite %}
fs -rm -r -f -skipTrash "$waiting-replaced" > /dev/null
{% endif %}
echo "Wrote $(total rows) rows to $output." >&2
