#!/usr/bin/env bash
# make-tree.sh ARCH PROGRAMS TREE: lays out the node tarball from the programs of one build.
#   bin/        our programs
#   lib/        all that they need but glibc
#   lib/rdma/   what a host's RDMA driver brings, so that they start on a host with none
#   tools/      fio and perftest, for a host that has none
set -euo pipefail
here=$(dirname "$(realpath "$0")")
source=$here/../..
arch=$1 programs=$2 tree=$3

parts=$("$source/scripts/install-node-parts" "$arch")
root=/ strip=strip
if [[ $arch == aarch64 ]]; then
  root=$parts/root strip=aarch64-linux-gnu-strip
fi
libraries=("$root"/{usr/,}"lib/$arch-linux-gnu" "$root/usr/lib/$arch-linux-gnu/ceph")
of_glibc='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util)\.so\..*)$'
of_rdma='^lib(ibverbs|ibumad|rdmacm|mlx5|efa|nl-3|nl-route-3)\.so'
declare -A packages

# take FILE FOLDER: copies one of Debian's files, and then all that it needs.
take() {
  local real
  real=$(realpath "$1")
  install -m 755 "$real" "$2/${1##*/}"
  # dpkg may know a file of /usr/lib by its name in /lib.
  real=${real#"${root%/}"}
  packages[$(grep --files-with-matches --line-regexp --fixed-strings -e "$real" -e "${real#/usr}" \
    "$root"/var/lib/dpkg/info/*.list | sed -n '1s|.*/\([^:]*\).*\.list|\1|p')]=1
  take_needs_of "$1"
}

take_library() {
  local folder=$tree/lib place
  [[ ! $1 =~ $of_rdma ]] || folder=$tree/lib/rdma
  [[ ! $1 =~ $of_glibc && ! -e $folder/$1 ]] || return 0
  for place in "${libraries[@]}"; do
    if [[ -e $place/$1 ]]; then
      take "$place/$1" "$folder"
      return
    fi
  done
  echo "$root has no $1" >&2
  exit 1
}

take_needs_of() {
  local name
  for name in $(patchelf --print-needed "$1"); do
    take_library "$name"
  done
}

# An RPATH holds for what a program's libraries need too, and LD_LIBRARY_PATH does not override it.
# The host's own folders come before lib/rdma, since its verbs providers fit only its own library.
find_libraries_from_here() {
  patchelf --force-rpath --set-rpath \
    "\$ORIGIN/../lib:/usr/lib64:/usr/lib/$arch-linux-gnu:\$ORIGIN/../lib/rdma" "$@"
}

write_licences() {
  local name
  mkdir -p "$tree/licences/conda-forge"
  for name in "${!packages[@]}"; do
    install -D -m 644 "$root/usr/share/doc/$name/copyright" "$tree/licences/debian/$name"
  done
  cp --recursive --dereference /usr/share/common-licenses "$tree/licences"
  cp "$parts/runtime/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$tree/licences/conda-forge"
  {
    cat "$here/licences.txt"
    dpkg-query --admindir="$root/var/lib/dpkg" --show --showformat='  ${Package} ${Version}\n' \
      "${!packages[@]}" | sort -u
    printf '\nFrom conda-forge:\n'
    basename --multiple --suffix=.json "$parts"/runtime/conda-meta/lib{gcc,stdcxx}-[0-9]*.json | sed 's/^/  /'
  } >"$tree/licences/README"
}

mkdir -p "$tree"/{bin,lib/rdma,tools,share}
for name in libstdc++.so.6 libgcc_s.so.1; do
  "$strip" -o "$tree/lib/$name" "$parts/runtime/lib/$name"
done
for program in "$programs"/requal{,-agent,-fabric,-*-tests}; do
  "$strip" -o "$tree/bin/${program##*/}" "$program"
  take_needs_of "$program"
done
take_library libcurl.so.4 # it is loaded when first needed
for tool in fio ib_{read,write}_{bw,lat}; do
  take "$root/usr/bin/$tool" "$tree/tools"
done
find_libraries_from_here "$tree"/bin/* "$tree"/tools/*
# A library with a path of its own would not heed the program's.
for library in "$tree"/lib/*.so*; do
  [[ -z $(patchelf --print-rpath "$library") ]] || patchelf --remove-rpath "$library"
done
write_licences
cp --recursive "$source/packaging/slurm" "$tree/share"
cp "$here/README.txt" "$tree"
sed 's|@bin_dir@|/opt/requal/bin|' "$source/packaging/systemd/requal-agent.service.in" \
  >"$tree/share/requal-agent.service"
cp "$source/packaging/examples/agent.env" "$tree/share"
