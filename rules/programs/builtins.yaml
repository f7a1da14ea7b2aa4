# Bash's builtins. Those that change the shell's state are followed in src/effects/shell, and listed for their options.
bg bind caller compgen complete compopt dirs enable fc fg hash help jobs kill logout suspend times ulimit umask:
  { builtin: true }
type unalias wait: { builtin: true }
history:
  builtin: true
  when: { -r -n: { operands: read }, -w -a: { operands: write } }
cd pushd unset shopt builtin: { ordered: true }
command: { operands: command }
exec: { options: { text: -a }, operands: command }
read: { options: { text: -a -d -i -n -N -p -t -u }, ordered: true }
mapfile readarray: { options: { text: -d -n -O -s -u -C -c }, ordered: true }

# These are programs too.
echo: { prints: echo }
printf: { options: { text: -v }, ordered: true, prints: printf }
pwd: { prints: directory }
true false: {}
test [: { operands: name, singleDash: true }
