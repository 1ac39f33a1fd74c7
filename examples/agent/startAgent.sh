#!/bin/sh
# Runs the agent in the foreground, with its log in /tmp/dsql_indexer_agent_YYYY-MM-DD.log.
# KHL_LOG_DIR names another directory.
if [ $# -eq 0 ]; then
	echo "usage: $0 CONFIG [flags]" >&2
	exit 2
fi
exec kafka-hadoop-loader agent --log-dir "${KHL_LOG_DIR:-/tmp}" "$@"
