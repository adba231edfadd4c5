# Sourced by the other scripts: `prepare [EXTRAS]` puts an up-to-date environment on PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${COMOMENT_VENV:-$root/.venv}

prepare() {
    local stamp=$venv/installed-${1:-plain}.toml
    if ! cmp -s "$root/pyproject.toml" "$stamp"; then
        echo "Installing comoment into $venv ..." >&2
        "${PYTHON:-python3}" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --editable "$root${1:+[$1]}" >&2
        cp "$root/pyproject.toml" "$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
