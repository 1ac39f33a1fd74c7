# shellcheck shell=sh
# guard DIR MAPRED COMMAND... runs COMMAND, which submits a job and follows it. If
# standard input closes first, as it does however the parent dies, it kills the job.
dir=$1 mapred=$2
shift 2
exec 3<&0 </dev/null

"$@" 3<&- &
client=$!
{ read -r _ <&3; kill "$client"; } 2>/dev/null &
watcher=$!
wait "$client"
status=$?
kill "$watcher" 2>/dev/null
rm -f "$dir"/*.json # it has the secrets

# The client logs the id before it submits, so no job can be missed.
job=$(sed -n 's/.*Submitting tokens for job: \(job_[0-9_]*\).*/\1/p' "$dir/log" | head -n 1)
if [ -n "$job" ] && ! grep -Eq 'completed successfully|failed with state|Cleaning up the staging area' "$dir/log"; then
	"$mapred" job -conf "$dir/site.xml" -kill "$job"
fi
rm -rf "$dir"
exit "$status"
