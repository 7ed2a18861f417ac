#!/bin/sh
# run-etcd.sh CLIENT_PORT PEER_PORT DATA_DIR: a cluster of one, on loopback.
#
# With CHAOS=on, the server is paused for longer than the target's timeout, then killed and started
# again on the same data, over and over. CHAOS=amnesia also deletes the data, which a test must catch.
set -eu
client=http://127.0.0.1:$1 peer=http://127.0.0.1:$2 data=$3

serve() {
    exec etcd --data-dir "$data" --heartbeat-interval 5 --election-timeout 50 \
        --listen-client-urls "$client" --advertise-client-urls "$client" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
        --initial-cluster "default=$peer"
}

[ -n "${CHAOS:-}" ] || serve
while :; do
    serve &
    sleep 3
    kill -STOP $!
    sleep 5.5
    kill -CONT $!
    sleep 1
    kill -KILL $!
    wait $! || true
    [ "$CHAOS" != amnesia ] || rm -r "$data"
done
