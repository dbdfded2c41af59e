#!/bin/sh
# Stands in for systemctl on the private machine of test_mail_guide.py.
set -eu
state=/run/site

value() { sed -n "s/^$1=//p" "/etc/systemd/system/$unit.service"; }

run() {
    for folder in $(value StateDirectory); do install -d -m 700 -o "$(value User)" "/var/lib/$folder"; done
    capabilities=-all$(value AmbientCapabilities | sed 's/CAP_/,+/' | tr A-Z a-z)
    cd /
    exec env -i OPENBLAS_NUM_THREADS=1 $(value Environment) setpriv --reuid "$(value User)" \
        --regid "$(value Group)" --init-groups --inh-caps "$capabilities" \
        --ambient-caps "$capabilities" $(value ExecStart)
}

stop() {
    test -f "$state/$unit.pid" || return 0
    pid=$(cat "$state/$unit.pid")
    kill "$pid"
    while kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
    rm "$state/$unit.pid"
}

start() {
    log=$state/$unit.log
    if [ "$unit" = dovecot ]; then
        log=$state/log ready="starting up"
        : >"$log"
        dovecot -F >>"$log" 2>&1 &
    elif [ "$(value Type)" = oneshot ]; then
        (run)
        return
    else
        ready='"event": *"ready"'
        : >"$log"
        run >>"$log" 2>&1 &
    fi
    echo $! >"$state/$unit.pid"
    until grep -q "$ready" "$log"; do kill -0 $! && sleep 0.05 || exit 1; done
}

action=$1
shift
for unit; do
    case $action:$unit in
    *:--now) ;;
    *:*.timer) test -f "/etc/systemd/system/$unit" ;;
    enable:*) test -f "/etc/systemd/system/$unit.service" ;;
    start:*) start ;;
    restart:*) stop; start ;;
    stop:* | disable:*) stop ;;
    *) exit 1 ;;
    esac
done
