#!/bin/bash
# Installs Debian packages for ./run, without starting or enabling the services among them.

say() { echo "run: $*" >&2; }
die() { say "$*" && exit 1; }

# need PACKAGE...
need() {
    local missing
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian, so install these yourself if a step fails: $*"
        return
    fi
    mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) <(installed_packages))
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    if ((EUID == 0)); then
        bash "${BASH_SOURCE[0]}" "${missing[@]}" >&2
    elif ! { command -v sudo >/dev/null && sudo bash "${BASH_SOURCE[0]}" "${missing[@]}" >&2; }; then
        say "that needs root; going on without them"
    fi
}

installed_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
}

enabled_services() { compgen -G '/etc/systemd/system/*.wants/*' || true; compgen -G '/etc/init.d/*' || true; }

install_packages() {
    enabled_before=$(enabled_services)
    [[ ! -e $policy ]] || mv --no-clobber "$policy" "$policy.before-ranktop"
    trap leave_services_off EXIT
    printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$policy"
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0 \
        install --yes --no-install-recommends "$@" >/dev/null
}

leave_services_off() {
    local service
    rm -f "$policy"
    [[ ! -e $policy.before-ranktop ]] || mv "$policy.before-ranktop" "$policy"
    for service in $(comm -13 <(sort <<<"$enabled_before") <(enabled_services | sort)); do
        say "disabling $service"
        case $service in
        /etc/init.d/*) update-rc.d "${service##*/}" disable || true ;;
        *) rm -f "$service" ;;
        esac
    done
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    set -euo pipefail
    PATH=$PATH:/usr/sbin:/sbin
    policy=/usr/sbin/policy-rc.d # while this exits 101, installing a service does not start it
    install_packages "$@"
fi
