#!/usr/bin/env bash
# Sourced by the other scripts: makes .venv and, on Debian or Ubuntu, installs what Qt needs.
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

if command -v apt-get >/dev/null; then
    missing=()
    for package in xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglib2.0-0 libdbus-1-3 \
        libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 \
        libxcb-keysyms1 libxcb-shape0 libxcb-xinerama0; do
        # Newer releases add t64 to some names.
        states="$(dpkg-query -W -f '${db:Status-Abbrev}' "$package" "${package}t64" 2>/dev/null || true)"
        [[ $states == *ii* ]] || missing+=("$package")
    done
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    if ((${#missing[@]})); then
        echo "Installing system packages: ${missing[*]}"
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
    fi
fi

venv="$root/.venv"
[[ -d $venv ]] || "${PYTHON:-$(command -v python3 || command -v python)}" -m venv "$venv"
bin="$venv/bin"
[[ -d $bin ]] || bin="$venv/Scripts"
if ! cmp -s "$root/pyproject.toml" "$venv/installed.toml"; then
    echo "Installing napari-morphlearn into $venv"
    (cd "$root" && "$bin/python" -m pip install --quiet --editable ".[all,dev]")
    cp "$root/pyproject.toml" "$venv/installed.toml"
fi
