# Programs that run programs.
nohup setsid: { operands: command, detaches: true }
daemonize: { options: { text: -E -u, write: -e -o -p -l, directory: -c }, operands: command, detaches: true }

sh bash rbash dash ash ksh mksh zsh:
  handler: shell
  options: { text: -o +o -O +O, read: --rcfile --init-file }
  variables: { read: BASH_ENV }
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
chrt taskset faketime runcon setuidgid: { leading: [text], operands: command }
setarch: { bareOptions: true, operands: command } # its first word is an architecture or an option
stdbuf: { options: { text: -i -o -e --input --output --error }, operands: command }
time: { options: { text: -f --format, write: -o --output }, operands: command }
chronic unbuffer eatmydata fakechroot sccache ccache catchsegv linux32 linux64 prlimit valgrind ifne nocache torsocks:
  { operands: command }
caffeinate dumb-init tini ssh-agent dbus-run-session systemd-inhibit systemd-cat catatonit: { operands: command }
proxychains: { options: { read: -f }, operands: command }
fakeroot: { options: { text: -l -b --lib --faked, read: -i, write: -s }, operands: command }
rlwrap: { options: { text: -b -C -D -e -g -l -P -q -s -S -t -w -z, read: -f, write: -H }, operands: command }
numactl: { options: { text: -C -N -i -m -p --cpunodebind --membind --physcpubind }, operands: command }
cpulimit: { options: { text: -l -p -e -c -s --limit }, operands: command }
trickle: { options: { text: -d -u -w -t -l -n -P }, operands: command }
chpst softlimit: { options: { text: -a -b -c -d -f -m -n -o -p -r -s -t -u -U, read: -e }, operands: command }
aa-exec cgexec: { options: { text: -g -n -p --profile }, operands: command }
retry: { options: { text: -d -m -t -u -w --delay --times --until --while }, operands: command }
sshpass: { options: { login: -p, text: -d -P, read: -f }, operands: command }
logsave: { leading: [write], operands: command }
envdir: { leading: [read], operands: command }
lockf setlock: { options: { text: -t }, leading: [name], operands: command }
start-stop-daemon:
  options: { text: -c -g -n -u --chuid --name --user, command: -x -a --exec --startas, write: -p --pidfile }
  operands: command
  when: { -b --background: { detaches: true }, -K -T --stop --status: { operands: text } }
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
hyperfine: { options: { text: -w -r -m -M -n --warmup --runs, script: -p -s -c --prepare --setup --cleanup }, operands: script, separate: true }
parallel:
  handler: parallel
  options:
    text: >-
      -C -d -E -I -j -J -L -n -N -P -s -S --arg-sep --block --block-size --colsep --delay --delimiter --env --halt
      --halt-on-error --header --jobs --load --max-args --max-chars --max-procs --max-replace-args --memfree --memsuspend
      --nice --profile --recend --recstart --retries --rpl --shard --sshdelay --sshlogin --tagstring --tag-string
      --termseq --timeout --total-jobs --trim --term-seq --ssh-delay --arg-file-sep --bin --group-by --filter --limit
      --block-timeout --id --semaphore-name --semaphore-timeout --process-slot-var --er --bnr --dnr --bner --seqreplace
      --slotreplace --ssh --return --trc --parens -D
    name: --tmpdir --wd --workdir --work-dir
    read: -a --arg-file --basefile --bf --transferfile --tf --template --sshloginfile --slf
    write: --joblog --results
  joined: -e -i -l
  ordered: true
concurrently: { options: { text: -c -m -n -p -s --names --prefix --prefix-colors --success }, operands: script, separate: true }
watchexec: { options: { text: -d -e -f -i -s --exts --filter --ignore, name: -w --watch }, operands: script, ordered: true }
nodemon: { options: { text: -d -e -i --delay --ext --ignore, name: -w --watch, script: -x --exec }, operands: any }
nix-shell: { options: { script: --run --command }, operands: package }
direnv: { operands: name, subcommands: { exec: { leading: [name], operands: command } } }
asdf pyenv rbenv nodenv fnm: { operands: package, subcommands: { exec: { operands: command } } }
entr: { operands: command, when: { -s: { operands: script } } }
gdb: { singleDash: true, options: { text: -ex -p }, final: --args, operands: any, when: { --args: { operands: command } } }
perf: { operands: any, subcommands: { stat record trace: { options: { text: -e -F -p -r, write: -o }, operands: command } } }
screen: { options: { text: -S -p -r -t -X }, operands: command, when: { -X: { operands: text } } }
tmux:
  options: { text: -L -S, read: -f }
  subcommands:
    new new-session new-window neww split-window splitw:
      { options: { text: -e -l -n -s -t -x -y -F, directory: -c }, operands: script, ordered: true }
