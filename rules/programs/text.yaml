# Programs that read and edit text.
cat: { operands: read, prints: content, when: { -n -b -A -e -E: { prints: '' } } }
base64: { options: { text: -w --wrap }, operands: read, when: { -d --decode: { prints: decoded } } }
head tail: { options: { text: -n -c -s --lines --bytes --pid }, operands: read }
sort:
  options: { text: -k -t -S --key --field-separator, write: -o --output, name: -T, script: --compress-program }
  operands: read
  prints: content
  when: { -o --output: { prints: '' } }
uniq: { options: { text: -f -s -w }, leading: [read], operands: write }
xxd: { options: { text: -c -g -l -o -s -n }, leading: [read], operands: write }
cut paste: { options: { text: -b -c -d -f --delimiter --fields --output-delimiter }, operands: read }
nl: { options: { text: -b -d -f -h -i -l -n -s -v -w }, operands: read }
od hexdump hd: { options: { text: -A -j -N -t -n -s -e }, operands: read }
column join: { options: { text: -s -o -c -N -e -j }, operands: read }
iconv shuf: { options: { text: -f -t -n -i, write: -o --output }, operands: read }
tac rev wc less more bat batcat strings file fold fmt pr expand unexpand comm cmp look tsort base32 basenc pv view:
  { operands: read }
md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum cksum sum md5 cloc tokei glow mdcat:
  { operands: read }
diff colordiff sdiff diff3 delta:
  options: { text: -x -I -F -U -C -W -L --exclude --label --ignore-matching-lines, read: -X --exclude-from }
  operands: read

grep egrep fgrep zgrep bzgrep xzgrep pcregrep ugrep:
  options:
    text: >-
      -e -m -A -B -C -d -D --regexp --max-count --context --after-context --before-context --exclude
      --exclude-dir --label --binary-files --directories --devices --group-separator
    glob: --include
    read: -f --file --exclude-from
  leading: [text]
  operands: read
  when: { -e -f --regexp --file: { leading: [] }, -r -R --recursive: { recursive: true } }
rg:
  recursive: true
  options:
    text: >-
      -e -t -T -m -A -B -C -r -j -M -d -E --regexp --type --type-not --type-add --max-count --context
      --after-context --before-context --replace --max-depth --max-columns --max-filesize --color --colors --sort
      --sortr --threads --encoding --engine --context-separator --pre-glob
    glob: -g --glob --iglob
    script: --pre
    read: -f --file --ignore-file
  leading: [text]
  operands: read
  when: { -e -f --regexp --file: { leading: [] }, --files: { leading: [], operands: name } }
ag ack: { options: { text: -A -B -C -G -g -m --depth --type --ignore --ignore-dir }, leading: [text], operands: read }

sed gsed:
  smallLanguage: sed
  options: { code: -e --expression, text: -l --line-length, read: -f --file }
  joined: -i
  leading: [code]
  operands: read
  when: { -e -f --expression --file: { leading: [] }, -i --in-place: { operands: edit } }
awk gawk mawk nawk:
  smallLanguage: awk
  options: { code: -e --source, text: -F -v -i --assign --field-separator, read: -f --file }
  leading: [code]
  operands: read
  when: { -f -e --file --source: { leading: [] }, -i: { operands: edit } }
jq gojq jaq:
  options: { text: --indent, text text: --arg --argjson, text read: --slurpfile --rawfile, read: -f --from-file }
  leading: [text]
  operands: read
  when: { -f --from-file: { leading: [] }, --args --jsonargs: { operands: text } }
yq:
  options: { text: -o -p -I --output-format --input-format }
  subcommands: { e eval ea eval-all: { leading: [text] } } # any other first operand is the expression
  operands: read
  when: { -i --inplace: { operands: edit } }
sd: { leading: [text, text], operands: edit }
xmllint: { options: { text: --xpath, write: -o --output }, operands: read }
xmlstarlet:
  options: { text: -c -d -i -m -n -o -r -s -u -v -x -N --value-of --match --copy-of --update --delete }
  subcommands: { sel select: { options: { text: -c -i -m -o -v -N --value-of --match --copy-of } } }
  operands: read
  when: { -L --inplace: { operands: edit } }
xpath: { options: { text: -e -p -s }, operands: read }
pandoc: { options: { text: -f -t -V -M --from --to, write: -o --output }, operands: read }

ed ex vi vim nvim nano emacs: { options: { text: -c -p --cmd --eval }, operands: edit, when: { -R: { operands: read } } }
dos2unix unix2dos: { operands: edit }
patch:
  options: { text: -p -F -B -z --strip, read: -i --input, write: -o -r --output, directory: -d --directory }
  leading: [edit]
  operands: read
  when: { --dry-run: { leading: [] } }
apply_patch applypatch: { smallLanguage: patch, leading: [code] }

openssl:
  singleDash: true
  options:
    text: -subj -passin -passout -days -newkey -connect -servername -addext -pkeyopt -algorithm
    read: -in -key -inkey -signkey -CA -CAkey -CAfile -cert -config -extfile -sign -verify
    write: -out -keyout
  operands: any
ssh-keygen:
  options: { text: -t -b -C -N -P -m -E -R -F -n, any: -f }
