#!/usr/bin/env bash
# Runs smoke.sh in QEMU, as root and as an ordinary user, under systemd with cgroup v2. The kernel is Debian 12's (6.1),
# and the programs are Debian 13's, which has Node 20 for both architectures.
# It uses no KVM and no network device, and installs nothing on the host, which must be Debian.
#   vm.sh TARBALL [amd64|arm64]
# Needs qemu-system-x86 or qemu-system-arm, cpio and e2fsprogs, and root for the files' owners in the image.
#   CACHE        where Debian's packages are kept      GUEST_USERS  who runs the suite (default: user root)
#   CHECKS       only these checks of smoke.sh         LIMIT        seconds until the machine is stopped
#   BEFORE       a script for root to run first        NODE         a Node for the guest, in place of Debian's
set -euo pipefail
here=$(dirname "$(realpath "$0")") tarball=$(realpath "${1:?usage: vm.sh TARBALL [amd64|arm64]}") arch=${2:-amd64}
cache=${CACHE:-${TMPDIR:-/tmp}/agint-vm}/$arch PATH=$PATH:/usr/sbin
PACKAGES=(bash dash coreutils grep sed findutils util-linux bsdutils libc-bin systemd apparmor bubblewrap git curl busybox-static nodejs)
MODULES=(virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk crc16 crc32c_generic mbcache jbd2 ext4 overlay)
case $arch in
  amd64) qemu=(qemu-system-x86_64 -cpu qemu64) console=ttyS0 ;;
  arm64) qemu=(qemu-system-aarch64 -machine virt -cpu cortex-a72) console=ttyAMA0 ;;
  *) echo "vm.sh: no such architecture: $arch" >&2 && exit 2 ;;
esac

# With lists and a package database of its own, apt fetches all that an empty system would need.
fetch_system() {
  mkdir -p apt/{lists,archives}/partial base/usr/{bin,sbin,lib,lib64} && : >apt/status
  local mirror
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
  printf "deb $mirror %s main\n" bookworm trixie >apt/sources.list
  local apt=(-qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o APT::Sandbox::User=root -o APT::Update::Post-Invoke::=
    -o "Dir::State=$PWD/apt" -o "Dir::State::status=$PWD/apt/status" -o "Dir::Cache=$PWD/apt" -o Dir::Etc::Parts=/dev/null)
  apt-get "${apt[@]}" update
  apt-get "${apt[@]}" install --download-only --no-install-recommends --yes "${PACKAGES[@]}"
  apt-get "${apt[@]}" download "$(apt-cache "${apt[@]:1}" depends "linux-image-$arch/bookworm" | awk '/Depends/{print $2; exit}')"
  for name in bin sbin lib lib64; do ln -sfn "usr/$name" "base/$name"; done
  for package in apt/archives/*.deb; do
    dpkg --fsys-tarfile "$package" | tar -xC base --keep-directory-symlink --exclude=./usr/share/{doc,locale,man,perl}
  done
  mkdir -p kernel
  dpkg --fsys-tarfile linux-image-*.deb | tar -xC kernel --wildcards './boot/*' $(printf '*/%s.ko ' "${MODULES[@]}") 2>/dev/null ||
    [[ -d kernel/boot ]] # some modules are built in
  touch fetched
}

make_disk() {
  cp -al base "$run/root" && cd "$run/root"
  mkdir -p proc sys dev tmp run root home/user job usr/local/{bin,lib/node_modules/agint-bash}
  tar -xzf "$tarball" -C usr/local/lib/node_modules/agint-bash --strip-components=1 --no-same-owner
  ln -s ../lib/node_modules/agint-bash/bin/agint-{bash,guard} usr/local/bin/
  [[ -z ${NODE:-} ]] || cp -L "$NODE" usr/local/bin/node
  ln -sf dash usr/bin/sh
  cp "$here/smoke.sh" job/smoke.sh
  printf 'root:x:0:0::/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n' >etc/passwd
  printf 'root:x:0:\nuser:x:1000:\n' >etc/group
  echo '127.0.0.1 localhost' >etc/hosts
  chmod 1777 tmp && chown 1000:1000 home/user
  cp "${BEFORE:-/dev/null}" job/before.sh
  # Without logind and PAM, which only the packages' install scripts would set up.
  mkdir -p etc/systemd/system/user@.service.d && : >etc/machine-id
  printf '[Service]\nPAMName=\nEnvironment=XDG_RUNTIME_DIR=/run/user/%%i\n' >etc/systemd/system/user@.service.d/plain.conf
  printf '[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=true\nRemainAfterExit=yes\n' >etc/systemd/system/user-runtime-dir@.service
  for name in sysinit basic; do printf '[Unit]\nDescription=Nothing\n' >etc/systemd/system/$name.target; done
  rm -r usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators
  printf '[Service]\nExecStart=bash /job/init\nStandardOutput=tty\n' >etc/systemd/system/smoke.service
  cat >job/init <<END
export PATH=/usr/local/bin:/usr/bin:/usr/sbin EXPECT_CGROUP=1
ldconfig; bash /job/before.sh; status=\$?
for name in ${GUEST_USERS:-user root}; do
  echo "vm: Linux \$(uname -rm), Node \$(node --version), \$(bwrap --version), as \$name"
  uid=\$(id -u \$name); export XDG_RUNTIME_DIR=/run/user/\$uid
  install -d -m 700 -o \$name \$XDG_RUNTIME_DIR; systemctl start user@\$uid
  # In a scope of the user's own systemd, where a desktop's terminal is. Without D-Bus, it takes in only what is near.
  echo \$\$ >/sys/fs/cgroup/user.slice/user-\$uid.slice/user@\$uid.service/init.scope/cgroup.procs
  setpriv --reuid \$name --regid \$name --clear-groups systemd-run --quiet --user --scope \
    bash /job/smoke.sh ${CHECKS:-} </dev/null 2>&1 | cat
  ((PIPESTATUS[0] == 0)) || status=1
done
echo "vm: exit \$status"; busybox poweroff -f
END
  cd "$cache" && mke2fs -q -t ext4 -d "$run/root" "$run/disk" 2G
}

make_initrd() {
  mkdir -p "$run"/initrd/{bin,new,dev,modules} && cp base/bin/busybox "$run/initrd/bin/"
  find kernel -name '*.ko' -exec cp -t "$run/initrd/modules" {} +
  # switch_root, since bubblewrap cannot pivot_root off the initramfs and a chrooted process gets no user namespace.
  cat >"$run/initrd/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin; mount -t devtmpfs dev /dev
for name in ${MODULES[*]}; do [ ! -f /modules/\$name.ko ] || insmod /modules/\$name.ko; done
mount -t ext4 /dev/vda /new; mount --move /dev /new/dev
exec switch_root /new /lib/systemd/systemd --unit=smoke.service --show-status=no
END
  chmod +x "$run/initrd/init" && (cd "$run/initrd" && find . | cpio -o -H newc --quiet) >"$run/initrd.cpio"
}

mkdir -p "$cache" && cd "$cache"
[[ -f fetched ]] || fetch_system
run=$(mktemp -d "$cache/run.XXXX") && trap 'rm -rf "$run"' EXIT
make_disk
make_initrd
timeout "${LIMIT:-5400}" nice "${qemu[@]}" -accel tcg -m 2048 -nodefaults -nic none -display none -serial stdio -no-reboot \
  -kernel kernel/boot/vmlinuz-* -initrd "$run/initrd.cpio" -drive "file=$run/disk,format=raw,if=virtio,cache=unsafe" \
  -append "console=$console quiet loglevel=1 panic=-1 mitigations=off cryptomgr.notests" </dev/null |
  sed -u 's/\r//' | tee "$run/log"
grep -qx 'vm: exit 0' "$run/log"
