# Interpreters. `language` names an entry of file-calls.yaml.
python pypy ipython:
  language: python
  options: { code: -c, module: -m, text: -W -X }
  final: -c -m
  ordered: true
  leading: [program]
  operands: any
  when: { -c -m: { leading: [] } }
node nodejs tsx ts-node:
  language: javascript
  options:
    code: -e -p -pe --eval --print
    read: --env-file --env-file-if-exists
    package: -r --require --import --loader
    text: --input-type -C --conditions --test-name-pattern
  ordered: true
  leading: [program]
  operands: any
  when: { -e -p -pe --eval --print: { leading: [] }, -c --check: { operands: read } }
bun deno:
  language: javascript
  options: { code: -e -p --eval --print, read: --env-file }
  operands: package
  subcommands: { eval: { operands: code } }
perl:
  language: perl
  options: &one-liner { code: -e -E, name: -I }
  joined: -i -M -m -F -x -C
  ordered: true
  leading: [program]
  operands: any
  when: &line-by-line { -e -E: { leading: [] }, -n -p: { operands: read }, -i: { operands: edit } }
ruby:
  language: ruby
  options: *one-liner
  joined: -i -r -F -x
  ordered: true
  leading: [program]
  operands: any
  when: *line-by-line
php: { language: php, options: { code: -r, text: -d -S }, leading: [program], operands: any, when: { -r: { leading: [] } } }
lua luajit: { language: lua, options: { code: -e }, leading: [program], operands: any, when: { -e: { leading: [] } } }
sqlite3 sqlite: { singleDash: true, options: { text: -cmd -separator, read: -init }, leading: [any] }
psql mysql: { options: { text: -c -e -d -h -U -u --command --execute, read: -f --file } }
