# Sourced from the project's root. `use_environment DIR PIP_ARGUMENT...` creates a virtual environment with those
# packages, unless it has them already, and puts it first on PATH.

use_environment() {
    local directory=$1
    shift
    [ -x "$directory/bin/pip" ] || "$(find_python)" -m venv "$directory"
    export PATH="$PWD/$directory/bin:$PATH"
    local marker_file
    marker_file=$directory/.installed-$({ echo "$PWD $*"; cat pyproject.toml; } | cksum | cut -d' ' -f1)
    if [ ! -e "$marker_file" ]; then
        echo "Installing into $directory ..." >&2
        python -m pip install --quiet "$@"
        touch "$marker_file"
    fi
}

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo "islands needs Python 3.11 or later. Set PYTHON to one." >&2
    echo false
}
