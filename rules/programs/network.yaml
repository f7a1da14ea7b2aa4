# Programs that talk to other machines.
curl:
  sends: true
  addresses: urls
  options:
    text: >-
      -X -m -w -r -C -y -Y -z --request --max-time --write-out --connect-timeout --retry --retry-delay --resolve --range
      --max-redirs --limit-rate --proto --noproxy --retry-max-time --max-filesize --keepalive-time
    login: -u -U --user --proxy-user
    sent: -A -e -b -x --user-agent --referer --cookie --proxy --data-raw --form-string --oauth2-bearer
    data: -d -F -H --data --data-binary --data-ascii --data-urlencode --json --form --header --url-query
    url: --url
    upload: -T --upload-file
    read: -K -E --config --cert --key --cacert --capath --netrc-file
    write: -o -D -c --output --dump-header --cookie-jar --output-dir --trace --trace-ascii --stderr
    name: --unix-socket
  operands: url
  when:
    -O --remote-name --remote-name-all: { operands: download }
    -x -K --proxy --preproxy --config --resolve --connect-to --unix-socket --alt-svc: { addresses: unknown }
wget:
  sends: true
  addresses: urls
  options:
    text: -t -T -w -l -A -R -X -I -D -e --tries --timeout --accept --reject --method
    sent: -U --post-data --body-data --header --user --user-agent --referer
    login: --password --http-password --ftp-password
    upload: --post-file --body-file -i --input-file
    read: --ca-certificate --certificate --private-key --load-cookies --config
    write: -O -o -a -P --output-document --output-file --directory-prefix --save-cookies
  operands: download
  when:
    -O --output-document --spider: { operands: url }
    -e -i -H --execute --input-file --config --span-hosts: { addresses: unknown }
http https xh:
  sends: true
  addresses: request
  options: { text: -A -p --auth-type --print --timeout, login: -a --auth, write: -o --output }
  operands: data
  when: { --proxy --resolve: { addresses: unknown } }
nc ncat netcat telnet:
  sends: true
  addresses: host port
  options: { text: -p -s -w -q -i, script: -e -c --exec --sh-exec }
  operands: sent
  when: { -l -x --listen --proxy: { addresses: unknown } }
socat websocat: { sends: true, operands: any }
dig nslookup host ping whois traceroute: { operands: sent }
lynx w3m links aria2c: { operands: url }
mail mailx sendmail mutt: { sends: true, options: { sent: -s, upload: -a -A }, operands: sent }

ssh:
  sends: true
  options: { text: -b -c -D -e -J -l -L -m -O -p -R -S -W, setting: -o, read: -i -F, write: -E }
  settings: &ssh
    script: ProxyCommand LocalCommand KnownHostsCommand
    read: IdentityFile CertificateFile UserKnownHostsFile GlobalKnownHostsFile
    any: '*'
  operands: sent
  ordered: true
scp sftp:
  options: { text: -c -J -l -P, script: -S, setting: -o, read: -i -F -b }
  settings: *ssh
  operands: remote
  last: destination
  when: { -r: { recursive: true } }
rsync:
  options:
    script: -e --rsh
    text: -f --filter --exclude --include --chmod --chown --port --rsync-path --timeout
    read: --files-from --exclude-from --include-from --password-file
  operands: remote
  last: destination
  when:
    -r -a --recursive --archive: { recursive: true }
    --remove-source-files: { operands: move }
    --dry-run -n: { operands: remote, last: text }

gh glab:
  sends: true
  options:
    text: -q -R -X -B -H -l --jq --repo --json --method --base --head --label --template
    sent: -t -b -m -n -f --title --body --notes --raw-field --search
    data: -F --field
    upload: --body-file --notes-file --input --env-file
  operands: package
  subcommands: { api: { operands: sent } }
