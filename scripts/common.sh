# What the scripts share. Each sources this first.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
  if [ -t 1 ]; then printf '\n\033[1m== %s\033[0m\n' "$*"; else printf '\n== %s\n' "$*"; fi
}

# Installs the packages in the lists that are missing. Where it cannot, it names them and lets the build try.
install_packages() {
  local wanted missing=() package sudo=()
  mapfile -t wanted < <(grep -hv '^#' "$@")
  if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed. tdsl needs your system's forms of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$EUID" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    sudo=(sudo)
  fi
  step "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts the Python tools on PATH, from .venv.
use_python() {
  if ! cmp -s scripts/requirements.txt .venv/requirements.txt; then
    step "Installing the Python packages in .venv"
    python3 -m venv .venv
    .venv/bin/python -m pip install -q --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt .venv/
  fi
  PATH=$PWD/.venv/bin:$PATH
}

# Builds the targets given, or everything.
build() {
  step "Building"
  [ -f build/build.ninja ] || cmake --preset release --log-level=WARNING
  cmake --build build --parallel "$(nproc)" --target "${@:-all}"
}
