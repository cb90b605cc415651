#!/bin/sh
# WANT_JSON
# The collection's module for a task that runs with async or on another host. All others go through the action plugin.
if ! command -v berth >/dev/null; then
  echo '{"failed": true, "msg": "With async or on another host, this module needs the berth binary on PATH there. make dist builds it."}'
  exit 1
fi
exec berth "$1"
