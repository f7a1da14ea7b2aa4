# Programs that work on files as wholes.
ls dir vdir:
  options: { text: -I -w -T --ignore --hide --width --sort --format --time-style --block-size }
  operands: name
  prints: listing
  when: { -d -l: { noFollow: true }, -L -H: { noFollow: false } }
tree: { options: { text: -I -L -P --filelimit, write: -o }, operands: name }
eza exa: { options: { text: -I -L --ignore-glob --level }, operands: name }
du df:
  options: { text: -d -B -t --exclude --max-depth --threshold, read: -X --exclude-from }
  operands: name
  noFollow: true
  when: &dereferencing { -L -D -H --dereference: { noFollow: false } }
stat: { options: { text: -c --format --printf }, operands: name, noFollow: true, when: *dereferencing }
getfacl lsattr namei mountpoint findmnt lsof fuser inotifywait pathchk: { operands: name }
realpath: { operands: name, prints: realpath, when: { --relative-to --relative-base -s: { prints: '' } } }
readlink: { operands: name, noFollow: true, when: { -f -e -m --canonicalize: { noFollow: false, prints: realpath } } }
fd fdfind:
  options: { text: -e -E -t -d -S --extension --exclude --type --max-depth, command: -x -X --exec --exec-batch }
  leading: [text]
  operands: name
date: { options: { text: -d --date, read: -f --file, name: -r --reference }, joined: -I }
dirname: { prints: dirname }
basename: { options: { text: -s --suffix }, prints: basename }
which: { prints: location }
mktemp: { options: { name: -p }, prints: temporary, when: { -p --tmpdir: { prints: '' } } }

rm:
  operands: remove
  when: { -r -R --recursive: { recursive: true } }
rmdir unlink: { operands: remove }
rimraf trash trash-put: { operands: remove, recursive: true }
shred: { options: { text: -n -s --iterations --size }, operands: write, when: { -u --remove: { operands: remove } } }
mkdir mkfifo: { options: { text: -m --mode }, operands: create }
touch: { options: { text: -d -t --date, name: -r --reference }, operands: write }
truncate fallocate: { options: { text: -s -l -o --size --length, name: -r --reference }, operands: write }
tee sponge: { operands: write, prints: input }
dd: { options: { read: if=, write: of= } }

# A mode such as -x reads as an option, so every operand counts as a path.
chmod chattr:
  options: { name: --reference }
  operands: write
  when: { -R --recursive: { recursive: true } }
chown chgrp:
  options: { name: --reference }
  leading: [text]
  operands: write
  when: { -R --recursive: { recursive: true, noFollow: true }, --reference: { leading: [] }, -h: { noFollow: true } }
setfacl: { options: { text: -m -x }, operands: write, when: { -R: { recursive: true } } }

cp:
  options: &copying { text: -S --suffix, destination: -t --target-directory }
  operands: read
  last: destination
  when: { -r -R -a --recursive --archive: { recursive: true }, -t --target-directory: { last: read } }
mv: { options: *copying, operands: move, last: destination, when: { -t --target-directory: { last: move } } }
ln link: { options: *copying, operands: link, last: destination, when: { -t --target-directory: { last: link } } }
install:
  options: { text: -m -o -g -S --mode --owner --group, destination: -t --target-directory }
  operands: read
  last: destination
  when: { -t --target-directory: { last: read }, -d --directory: { operands: write, last: write } }
rename: { leading: [text], operands: move, when: { -n --no-act: { operands: name } } }
split csplit: { options: { text: -a -b -C -l -n -t -f, script: --filter }, leading: [read] }

man: { options: { script: -P --pager, read: -l }, variables: { script: MANPAGER PAGER } }

# These are given no paths.
apropos cal clear expr free getconf getent groups hostname id info killall locale nproc pgrep pidof pkill: {}
printenv ps pstree seq sleep stty tldr top tput tr tty uname uptime w whatis whereis who whoami yes locate logger: {}
