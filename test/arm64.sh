#!/bin/sh
# Checks that an emulated Cortex-A76 gives the same results as this machine.
# Usage: test/arm64.sh PYTHON, from the repository's root. It needs Debian, but no root rights.
set -eu
python=$1
folder=$PWD/.arm64

qemu=$(command -v qemu-aarch64-static || command -v qemu-aarch64) || {
    echo "qemu is missing: run 'sudo apt install qemu-user-static'." >&2
    exit 1
}

# With lists of its own and nothing counted as installed, apt leaves the system as it is.
arm64_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true \
        -o Dir::State="$folder/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$folder/apt" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

# Left alone, numba would take the name of the CPU from this machine's /proc/cpuinfo.
arm64_python() {
    NUMBA_CPU_NAME=cortex-a76 NUMBA_CACHE_DIR=$folder/kernels PYTHONPATH=$PWD:$folder/wheels \
        "$qemu" -cpu cortex-a76 -L "$folder/root" "$folder/root/usr/bin/python3" -s "$@"
}

# numba and llvmlite decide the machine code, so both sides get the same releases.
releases=$("$python" -m pip freeze | grep -E '^(numba|llvmlite)==')
if [ "$(cat "$folder/releases" 2>/dev/null)" != "$releases" ]; then
    echo "Downloading Python, NumPy and numba for arm64 into $folder"
    rm -rf "$folder"
    mkdir -p "$folder/apt/lists/partial" "$folder/apt/archives/partial"
    arm64_apt update
    arm64_apt install --download-only --no-install-recommends python3 libstdc++6
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder/root"
    done
    # Newer Debian releases keep the loader under /usr, and no package here links /lib to that.
    [ -e "$folder/root/lib" ] || ln -s usr/lib "$folder/root/lib"
    version=$(arm64_python -c 'import platform; print(platform.python_version())')
    "$python" -m pip install --quiet --target "$folder/wheels" --python-version "$version" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --only-binary :all: --no-compile --no-warn-conflicts $releases
    echo "$releases" >"$folder/releases"
fi

echo "Labelling a generated video on this machine"
"$python" test/arm64.py record "$folder/native.npz"
echo "Labelling it under qemu, which takes some minutes if the kernels must be compiled"
arm64_python test/arm64.py compare "$folder/native.npz"
