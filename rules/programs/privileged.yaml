# Programs that change privileges, mounts or namespaces. bash-bypass-sandbox lets them run only as `reports` says.
sudo doas:
  options: { text: -u -g -h -p -C -T -U -r -t --user --group, directory: -D --chdir }
  operands: command
  assigns: true
  reports: &about [--version, -V, --help]
su runuser: { options: { text: -s -g -G -u, script: -c --command }, reports: *about }
# The tools that enter namespaces are refused in every form.
chroot: { leading: [name], operands: command }
unshare nsenter setpriv pkexec: { options: { text: -t -S -G --target }, operands: command }

mount: { operands: any, reports: ["", -l, -v, -t *, -l -t *, --types *, --version, -V, --help, -h] }
umount pivot_root switch_root fusermount fusermount3 run0 bwrap firejail proot schroot lxc-attach machinectl:
  { operands: any, reports: *about }
systemd-nspawn systemd-run insmod modprobe kexec: { operands: any, reports: *about }
capsh: { operands: any, reports: [--print, --help] }
docker podman nerdctl runc crun:
  options: { text: -e -u -w --env --user --workdir }
  operands: any
  reports:
    [--version, -v, version, --help, -h, help, help *, "* --help", compose * --help,
     compose version, compose --version, compose version --short, buildx version]
