# Archives and compression.
tar gtar bsdtar:
  bareOptions: true
  options:
    text: -b -H --exclude --transform --strip-components --owner --group --mode --mtime --format
    script: -I --use-compress-program --to-command
    setting: --checkpoint-action
    archive: -f --file
    read: -T -X --files-from --exclude-from
    directory: -C --directory
  settings: { script: exec }
  when:
    -c -r -u --create --append --update: { operands: read, recursive: true, archive: write }
    -x --extract --get: { operands: write }
    -O --to-stdout: { operands: read }
    --remove-files: { operands: move }
zip:
  options: { text: -P -n -t -b }
  patterns: -x -i --exclude --include
  leading: [write]
  operands: read
  when: { -r: { recursive: true }, -m --move: { operands: move }, -d --delete: { operands: text } }
unzip: { options: { text: -P -x, write: -d }, leading: [read] }
gzip gunzip bzip2 bunzip2 xz unxz lzma compress pigz:
  options: { text: -S -T --suffix }
  operands: move
  when: { -c -k -l -t --stdout --keep --list --test: { operands: read } }
zstd unzstd lz4 brotli: { options: { write: -o }, operands: read, when: { --rm: { operands: move } } }
zcat bzcat xzcat zstdcat zless zipinfo: { operands: read }
