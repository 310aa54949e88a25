# Shell functions that the scripts share. Source it from the repository's root.

# Many containers set this. The tests start hundreds of processes, and each would compile its imports again.
unset PYTHONDONTWRITEBYTECODE

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# Put the Node of Playwright's wheel first on PATH: Debian 12's is too old for Playwright MCP.
use_node() {
    PATH=$("$1/.venv/bin/python" -c 'import playwright; print(playwright.__path__[0])')/driver:$PATH
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_update() {
    [ -n "${apt_updated:-}" ] || as_root apt-get -qq update
    apt_updated=yes
}

apt_install() {
    has apt-get || fail "There is no apt here. Install $* yourself, then run this again."
    [ "$(id -u)" = 0 ] || has sudo || fail "There is no sudo here. Install $* with apt as root, then run this again."
    say "Installing $* with apt"
    apt_update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
}

# when_changed STAMP "FILE..." COMMAND...: run COMMAND unless it has already succeeded for these files.
when_changed() {
    stamp=$1 sum=$(cat $2 | cksum)
    shift 2
    [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$sum" ] && return
    "$@"
    echo "$sum" >"$stamp"
}
