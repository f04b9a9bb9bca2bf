# Shared by the scripts in .ci/tools/, each of which installs the outside programs that one area's tests drive.
TOOLS="${WORKBENCH_CI_TOOLS:-$HOME/.cache/workbench-ci}"
mkdir -p "$TOOLS/bin"
export PATH="$TOOLS/bin:$PATH"

# debian PACKAGE...
debian() {
    local missing=() package sudo=""
    for package in "$@"; do
        dpkg -s "$package" 2>/dev/null | grep '^Status: install ok' >/dev/null || missing+=("$package")
    done
    [ ${#missing[@]} -eq 0 ] && return
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    [ -n "${APT_UPDATED:-}" ] || $sudo apt-get update -qq
    APT_UPDATED=1
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq \
        --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_forge ENVIRONMENT "PROGRAM..." PACKAGE...: install the packages and put those programs on PATH.
conda_forge() {
    local prefix="$TOOLS/$1" programs=$2 program
    shift 2
    if [ ! -e "$prefix/.complete" ]; then
        rm -rf "$prefix"
        micromamba create -y -q -p "$prefix" -c conda-forge "$@" >/dev/null
        touch "$prefix/.complete"
    fi
    for program in $programs; do ln -sf "$prefix/bin/$program" "$TOOLS/bin/$program"; done
}

# npm_packages FOLDER PACKAGE...
# The date holds every dependency still, so that a release which is half published cannot fail a run.
npm_packages() {
    local prefix="$TOOLS/$1"
    shift
    [ -e "$prefix/.complete" ] && return
    command -v npm >/dev/null || debian nodejs npm
    npm install --before 2026-12-28 --loglevel error --no-audit --no-fund --prefix "$prefix" "$@" >/dev/null
    touch "$prefix/.complete"
}
