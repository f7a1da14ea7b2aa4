# Programs that run programs.
nohup setsid: { operands: command, detaches: true }
daemonize: { options: { text: -E -u, write: -e -o -p -l, directory: -c }, operands: command, detaches: true }

sh bash rbash dash ash ksh mksh zsh:
  handler: shell
  options: { text: -o +o -O +O, read: --rcfile --init-file }
  ordered: true
  leading: [read]
  operands: any
  when: { -c -s: { leading: [], operands: text } }

xargs:
  handler: xargs
  options:
    text: -d -E -I -L -n -P -s --delimiter --max-args --max-procs --max-chars --process-slot-var
    read: -a --arg-file
  joined: -e -i -l
  ordered: true

find:
  handler: find
  options:
    text: >-
      -name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname -type -xtype -maxdepth
      -mindepth -amin -atime -cmin -ctime -mmin -mtime -used -size -perm -user -group -uid -gid -inum -links -fstype
      -context -printf
    name: -newer -anewer -cnewer -samefile
    read: -files0-from
    write: -fprint -fprint0 -fls
    write text: -fprintf

env:
  options: { text: -u --unset -a --argv0, directory: -C --chdir, script: -S --split-string }
  operands: command
  assigns: true
cross-env: { operands: command, assigns: true }
busybox toybox: { operands: command, loads: true }
ld.so ld-linux.so.2 ld-linux-x86-64.so.2 ld-linux-aarch64.so.1:
  { options: { text: --library-path --preload --argv0 }, operands: command, loads: true }

timeout: { options: { text: -k -s --kill-after --signal }, leading: [text], operands: command }
nice: { options: { text: -n --adjustment }, operands: command }
ionice: { options: { text: -c -n -p -P -u --class --classdata }, operands: command }
chrt taskset setarch faketime: { leading: [text], operands: command }
stdbuf: { options: { text: -i -o -e --input --output --error }, operands: command }
time: { options: { text: -f --format, write: -o --output }, operands: command }
chronic unbuffer eatmydata fakeroot ccache catchsegv linux32 linux64 prlimit valgrind ifne nocache torsocks:
  { operands: command }
proxychains caffeinate dumb-init tini rlwrap ssh-agent dbus-run-session numactl: { operands: command }
choom: { options: { text: -n -p }, operands: command }
xvfb-run: { options: { text: -n -s -w -p --server-args --server-num, write: -e -f }, operands: command }
strace ltrace: { options: { text: -a -b -e -E -I -O -p -P -s -S -u -X, write: -o --output }, operands: command }
flock:
  options: { text: -w -E --timeout --wait --conflict-exit-code, script: -c --command }
  leading: [name]
  operands: command
watch:
  options: { text: -n --interval -q --equexit }
  ordered: true
  operands: script
  when: { -x --exec: { operands: command } }
script: { options: { script: -c --command, write: -O -I -B -T --log-out }, operands: write }
sg: { options: { script: -c }, leading: [text], operands: script }
hyperfine: { options: { text: -w -r -m -M -n --warmup --runs, script: -p -s -c --prepare --setup }, operands: any }
parallel: { handler: xargs, options: { text: -j -n -N -I -P --jobs, read: -a }, ordered: true }
entr: { operands: command, when: { -s: { operands: script } } }
gdb: { singleDash: true, options: { text: -ex -p }, final: --args, operands: any, when: { --args: { operands: command } } }
perf: { operands: any, subcommands: { stat record trace: { options: { text: -e -F -p -r, write: -o }, operands: command } } }
screen: { options: { text: -S -p -r -t -X }, operands: command, when: { -X: { operands: text } } }
tmux:
  options: { text: -L -S, read: -f }
  subcommands:
    new new-session new-window neww split-window splitw:
      { options: { text: -e -l -n -s -t -x -y -F, directory: -c }, operands: script, ordered: true }

sudo doas:
  options: { text: -u -g -h -p -C -T -U -r -t --user --group, directory: -D --chdir }
  operands: command
  assigns: true
su runuser: { options: { text: -s -g -G -u, script: -c --command } }
chroot: { leading: [name], operands: command }
unshare nsenter setpriv pkexec: { options: { text: -t -S -G --target }, operands: command }
