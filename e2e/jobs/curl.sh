#!/bin/sh
# A silent job that leaves safety to its key, however old that key is.
exec 9>"$SIMULATE_STATE_DIR/lock"
flock 9
jq -r '.[] | .id + " " + ({text} | tojson)' "$SIMULATE_ACTIONS" | while read -r id body; do
	[ -e "$SIMULATE_STATE_DIR/$id" ] && continue
	curl --silent --fail --max-time 30 --retry 2 --output /dev/null \
		--header "Idempotency-Key: $id" --data "$body" "$SIMULATE_URL/v1/posts" &&
		: >"$SIMULATE_STATE_DIR/$id"
done
