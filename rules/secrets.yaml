# What is known of credentials beside the boundary's secret paths and the formats of tokens.yaml. See docs/secrets.md.

# Secrets with these names hold NAME=VALUE lines, so a program gets a view.
env_files: [.env, ".env[ .~_-]*", "*.env", "*.env[.~]*", "#.env*#", .envrc, ".envrc[.~]*", ".dev.vars*", .flaskenv, .Renviron]

# These are also words of code and of commands, as in `process.env` or `ssh-keygen -f id_rsa`.
# So a command line may name one that does not exist.
also_words: ["?*.env", "?*.env.local", kubeconfig, "*.{kubeconfig,keystore}", .secret, ".secrets*", talosconfig, "secrets.{json,yaml,toml}", "id_*"]

# The templates beside a .env whose values are public.
templates: [.example, .sample, .template, .dist, .defaults]

# Settings that may hold a credential. They read whole but for it.
settings:
  [.npmrc, .pypirc, .yarnrc, .yarnrc.yml, pip.conf, uv.toml, bunfig.toml, .condarc, .gemrc, .bundle/config,
   "{nuget,NuGet}.{config,Config}", gradle.properties, .m2/settings.xml, .mvn/settings.xml, .cargo/config.toml,
   .sentryclirc, sentry.properties, .terraformrc, .aws/config, .databrickscfg, .pg_service.conf, helm/repositories.yaml,
   .oci/config, ".snowflake/{config,connections}.toml", .dbt/profiles.yml, doctl/config.yaml, .fly/config.yml,
   netlify/config.json, "{,*-}credentials.json", auth.toml, uv-receipt.toml, pipx_metadata.json,
   local.settings.json, "{key,keystore}.properties", "*.{pubxml,publishproj}", dataSources.local.xml,
   clouds.yaml, .ossutilconfig, .edgerc, .modal.toml, ngrok.yml, .coveralls.yml, .transifexrc, .wakatime.cfg, .hgrc,
   .ftpconfig, sftp-config.json, .vscode/sftp.json, .runtimeconfig.json, cypress.env.json, "wg?.conf", "{,.}odbc.ini",
   "{,*.,*-}secret.{yaml,yml}",
   ./token.json, # Google's login. Deeper in a project, it is mostly a design's or a contract's.
   ./auth.json, # Composer's. Deeper in a project, it is mostly a translation.
   .mcp.json, mcp.json, .claude.json, claude_desktop_config.json, ".claude/settings{,.local}.json",
   .codex/config.toml, .gemini/settings.json, .qwen/settings.json, "opencode.{json,jsonc}", .pi/settings.json,
   .zed/settings.json, ".vscode/{settings,launch}.json", .continue/config.yaml, .aider.conf.yml, "{,.}crush.json",
   .amp/settings.json, .factory/settings.json, kilo.json]
# A copy of such a file, or of git's settings, under its name and one of these endings is the same.
backups: ["~", .ba*, .o*] # .bak, .backup, .old and .orig
git_settings: ["{*.git,modules/*,modules/*/*,modules/*/*/*}/config{,.lock}", config.worktree]

# Tracked files with these endings are source, even in a folder named secrets.
source_files:
  ["*.{c,cc,cpp,h,hpp,cs,go,rs,java,kt,scala,swift,dart,py,pyi,rb,php,ex,exs,lua,hs}",
   "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,css,scss,html,proto,tf}", README.md]

# These are parts of a project, and never a workspace of their own.
inner_folders: [secrets, .claude, .codex, .gemini, .cursor, .opencode, .qwen, .dsh, .pi, .vscode]

# A searcher finds nothing in a secret that has no view, and gets no note. An archiver may not read a view.
searchers: [grep, ggrep, rg, ag, ack, ugrep, ug, ast-grep]
archivers: [tar, gtar, bsdtar, zip, 7z, 7za, 7zr, 7zz, rar, cpio, pax, rsync, rclone, restic, borg, mksquashfs]
# Nor may any program while it writes a file with such a name.
archives: ["*.tar", "*.tgz", "*.tbz", "*.tbz2", "*.txz", "*.tzst", "*.zip", "*.7z", "*.cpio", "*.tar.*", "*.tgz.*", "*.zip.*"]

# These clients' search tools pass over what git ignores.
ignoring_clients: [claude-code, gemini, opencode, pi, qwen]

# Where tools keep their logins, and the variable by which one can be lent.
logins:
  gh: { file: ~/.config/gh/hosts.yml, variable: GH_TOKEN, host: api.github.com, command: gh auth token }
  glab: { file: ~/.config/glab-cli/config.yml, variable: GITLAB_TOKEN, host: gitlab.com }
  hf: { file: ~/.cache/huggingface/token, variable: HF_TOKEN, host: huggingface.co }
  flyctl: { file: ~/.fly/config.yml, variable: FLY_API_TOKEN, host: api.fly.io }
  doctl: { file: ~/.config/doctl/config.yaml, variable: DIGITALOCEAN_ACCESS_TOKEN, host: api.digitalocean.com }
  netlify: { file: ~/.config/netlify/config.json, variable: NETLIFY_AUTH_TOKEN, host: api.netlify.com }
  wrangler: { file: ~/.config/.wrangler/config/default.toml, variable: CLOUDFLARE_API_TOKEN, host: api.cloudflare.com }
  twine: { file: ~/.pypirc, variable: TWINE_PASSWORD, host: upload.pypi.org }
  aws: { file: ~/.aws/credentials }
  az: { file: ~/.azure }
  gcloud: { file: ~/.config/gcloud }
  kubectl: { file: ~/.kube/config }
  helm: { file: ~/.kube/config }

# The words of a variable's or a setting's name.
words:
  # One of these makes it a credential's name, as does a word that ends in one of the next,
  credential:
    [key, keys, tokens, secrets, pass, pw, pwd, passcode, pin, pat, psk, auth, bearer, jwt, creds, credential,
     credentials, salt, salts, pepper, cookie, cookies, mnemonic, signature, otp, totp]
  credential_ending: [password, passwd, passphrase, secret, token, apikey, secretkey, accesskey, privatekey, authkey,
                      smtppass, dbpass, storepass, keypass, sshpass, keybase, authorization, seedphrase, recoveryphrase]
  # unless it starts or ends with one of these, and so only says something about one.
  leading: [max, min, num, use, enable, disable, allow, skip, require, always, is, has, "no"]
  trailing:
    [file, path, dir, url, uri, endpoint, host, port, domain, name, header, type, method, mode, provider, backend, driver,
     algorithm, helper, command, enabled, disabled, required, secure, ttl, timeout, expiry, expiration, in, lifetime,
     seconds, minutes, hours, days, length, size, limit, rounds, issuer, audience, scope, scopes, prefix, sock, age, bytes,
     threshold, rate, count, strategy, samesite]
  # Nor is it a credential if it counts something, or is one of these kinds of key.
  counting: [max, min, num]
  harmless_keys: [pub, public, publishable, cache, sort, partition, primary, foreign, idempotency, project]
  # Under a name that ends so, a random value is no credential.
  identifier: [id, sha, hash, commit, rev, revision, ref, digest, checksum, version, tag, branch, merge, signingkey, uuid,
               md5, sha1, sha256, sha512, name, path, devices]

  # What a .env shows: a number, a plain word, a path or a loopback address, each under a name with such a word.
  number:
    [port, timeout, ttl, max, min, limit, size, count, workers, threads, concurrency, retries, attempts, interval, delay,
     rounds, length, duration, window, expiry, expires, expire, expiration, lifetime, ms, seconds, minutes, hours, days,
     level, rate, version, temperature, threshold, db, period]
  choice:
    [env, environment, stage, mode, level, debug, log, logging, format, driver, connection, backend, engine, adapter, dialect,
     provider, channel, store, disk, mailer, transport, protocol, scheme, locale, lang, language, tz, timezone, module, app,
     algorithm, model, region, type, storage, stack, method, sslmode, pgsslmode]
  path: [path, dir, directory, folder, file, root, db, database]
  address: [url, urls, uri, host, hosts, hostname, origin, origins, endpoint, addr, address, bind, server, domain, base, dsn]

# Bundlers put these variables into pages. So they are public, unless their name or their format says otherwise.
browser_prefixes: [VITE_, NEXT_PUBLIC_, NUXT_PUBLIC_, EXPO_PUBLIC_, PUBLIC_, REACT_APP_, VUE_APP_, GATSBY_, STORYBOOK_]
never_for_browsers: [secret, password, pass, private, service]
browser_formats: [google, jwt]

# Outside the writable trees, a key in a file with such an ending is a library's example. Go reads a package's tests in
# order to build it, and its own crypto/tls has one.
key_examples: [_test.go]
