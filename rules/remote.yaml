# What cannot be taken back on another machine. These rules ask only where the boundary lets a command reach a host or a
# port. docs/network.md describes the format, and `agint-guard rules --test` runs the examples.

# A program with one of these does nothing.
harmless: ["--help", "-help", "-?", "help", "--{dry-run,dryrun,dryRun}={,true,client,server}", "--what-if"]

# Their first operand is the program: `php artisan`, `yarn prisma`, `python -m alembic`.
launchers: python python3 php ruby node bun npm pnpm yarn symfony spring

# They run the words after their operands on another machine.
carriers:
  ssh: ["*"]
  kubectl oc: ["{exec,run} *"]
  heroku: [run]
  docker podman docker-compose: ["exec *", "compose exec *"] # by way of ssh

# A statement destroys if it fits a `match` and not its `unless`. Case is ignored.
languages:
  # Comments are dropped, strings emptied, and what is in parentheses is a statement of its own.
  sql:
    - match: '(?:^|\b(?:begin|then|else|loop) )(?:drop|truncate) [^-(./]'
    - match: '^alter table .{0,200}\b(?:drop|truncate) (?!(?:constraint|default|not null|index|key|foreign|primary|check|identity|expression)\b)'
    - match: '(?:^|\b(?:begin|then|else|loop|analyze|verbose) |\(\) )(?:delete (?!when )[^-./]|update (?!set )[^-./].{0,200}\bset )'
      unless: '\bwhere (?!(?:true|1|1 = 1)(?: returning\b|$))'
  mongo:
    - match: '\.\s*drop(?:Database)?\s*\(|Command\(\s*\{\s*\W?drop(?:Database)?\W?\s*:'
    - match: '\.\s*(?:deleteMany|remove|updateMany)\s*\(\s*(?:\{\s*\}\s*)?[,)]'
  redis:
    - match: '(?:^|\n)[ \t]*flush(?:all|db)\b|\bp?call\(\s*\Wflush(?:all|db)'

# The port of a URL that names none.
ports: { postgres postgresql: 5432, mysql mysql2 mariadb: 3306, mongodb: 27017, redis rediss: 6379, http: 80, https: 443 }

rules:
  - id: destroy-remote-data
    code: REMOTE_DATA_DESTROY
    reason: This destroys data in a database outside the sandbox, which no undo can mend.
    advice: Try it on a server of your own in the sandbox, or say what will be lost and have the operator approve it.
    commands:
      - programs: psql pgcli
        values: &postgres -h -p -d -U -c -f -v -o -P -F -R -L -T --host --port --dbname --username --command --file --set
        language: sql
        rollsBack: true
        server: &postgresServer { host: -h --host PGHOST PGHOSTADDR PGSERVICE, port: -p --port PGPORT, url: operand -d --dbname, usual: 5432 }
        match:
          - psql -h db.example.com -c 'DROP TABLE orders'
          - echo 'delete from orders' | psql postgres://me@db.example.com/shop
          - PGHOST=db.example.com psql -c "UPDATE users SET name = 'where'"
        no_match:
          - psql -h db.example.com -c 'DELETE FROM orders WHERE id = 1'
          - psql -h db.example.com -c "SELECT 'DROP TABLE orders'"
          - psql -h db.example.com -c 'BEGIN; TRUNCATE orders; ROLLBACK'
          - psql -h localhost -p 5544 -c 'DROP TABLE orders'
      - programs: dropdb
        values: *postgres
        forms: ["*"]
        server: *postgresServer
        match: [dropdb -h db.example.com shop]
        no_match: [dropdb -h /tmp shop]
      - programs: pg_restore
        values: -h -p -d -U -f -j -n -t -F --host --port --dbname --username
        forms: ["{-c,--clean} {-d,--dbname}"]
        server: *postgresServer
        match: [pg_restore --clean -h db.example.com -d shop shop.dump]
        no_match: [pg_restore -h db.example.com -d shop shop.dump]
      - programs: mysql mariadb mycli mysqlsh mysqladmin mariadb-admin
        values: -h -P -u -D -e -S --host --port --user --database --execute --socket --uri
        joined: -p
        language: sql
        forms: ["drop *"]
        server: { host: -h --host MYSQL_HOST, port: -P --port MYSQL_TCP_PORT, url: operand --uri, socket: -S --socket, usual: 3306 }
        match: [mysql -hdb.example.com -psecret -e 'TRUNCATE orders' shop, mysqladmin -h db.example.com drop shop]
        no_match: ["mysql -h db.example.com -e 'SELECT TRUNCATE(1.5, 0)'", mysql -S /tmp/my.sock -e 'DROP DATABASE shop']
      - programs: sqlcmd
        values: -S -U -P -d -Q -q -i -o
        language: sql
        server: { host: -S SQLCMDSERVER, usual: 1433 }
        match: [sqlcmd -S db.example.com -Q 'DROP DATABASE shop']
      - programs: clickhouse-client clickhouse
        values: -h -q -u -d --host --port --query --user --password --database
        language: sql
        unless: [local]
        server: { host: -h --host CLICKHOUSE_HOST, port: --port, url: operand, usual: 9000 }
        match: [clickhouse-client --host db.example.com --query 'TRUNCATE TABLE events']
      - programs: cqlsh cockroach usql snowsql snow trino sqlplus turso
        values: -c -e -q -u -p --command --execute --query --host --url --server
        language: sql
        forms: [db destroy]
        unless: [demo, "{sqlite,sqlite3,duckdb,file}:*"]
        server: { host: --host --server, url: operand --url }
        match: [cqlsh db.example.com -e 'DROP KEYSPACE shop', turso db destroy shop]
        no_match: [usql sqlite:dev.db -c 'DROP TABLE orders']
      - programs: redis-cli valkey-cli keydb-cli
        values: -h -p -s -a -u -n -r -i -d -t --user --pass --cacert --cert --key --sni
        language: redis
        forms: ["{del,unlink} …"]
        server: { host: -h, port: -p, url: -u, socket: -s, usual: 6379 }
        match:
          - redis-cli -u redis://cache.example.com flushdb
          - redis-cli -h cache.example.com --scan | xargs redis-cli -h cache.example.com del
        no_match: [redis-cli -h cache.example.com del one, redis-cli -h cache.example.com get flushall, redis-cli flushall]
      - programs: mongosh mongo
        values: &mongo -h -u -p -d -c --host --port --username --password --eval --authenticationDatabase --uri --db
        language: mongo
        server: { host: -h --host, port: --port, url: operand --uri, usual: 27017 }
        match:
          - mongosh mongodb+srv://cluster.example.com/shop --eval 'db.dropDatabase()'
          - mongosh db.example.com/shop --eval 'db.orders.deleteMany({})'
        no_match:
          - "mongosh --host db.example.com --eval 'db.orders.deleteMany({id: 1})'"
          - mongosh shop --eval 'db.orders.drop()'
      - programs: mongorestore mongoimport
        values: *mongo
        forms: [--drop]
        server: { host: -h --host, port: --port, url: --uri, usual: 27017 }
        match: [mongorestore --uri mongodb://db.example.com --drop dump]

      # An ORM's settings are not read, so its database counts as another machine's unless the command says otherwise, or
      # the project has one of these SQLite files.
      - programs: prisma
        values: --schema --url --config
        forms: [migrate reset, "db push --{force-reset,accept-data-loss}"]
        language: sql
        server: &orm
          url: --url DATABASE_URL
          files: dev.db prisma/dev.db db.sqlite3 db/development.sqlite3 storage/development.sqlite3 dev.sqlite3 sqlite.db
        match: [npx prisma migrate reset --force, yarn prisma db push --accept-data-loss]
        no_match: [npx prisma db push, DATABASE_URL=file:dev.db npx prisma migrate reset]
      - programs: rails rake
        forms: ["** db:{drop,reset,purge,truncate_all,schema:load,structure:load,migrate:reset,seed:replant}{,:*}"]
        unless: [-T, -D, -n]
        server: *orm
        match: [bundle exec rake db:drop db:create, bin/rails db:reset]
        no_match: [bin/rails db:migrate]
      - programs: manage.py django-admin django
        values: --settings --database
        forms: ["{flush,reset_db,reset_schema}"]
        server: *orm
        match: [python manage.py flush --noinput]
        no_match: [python manage.py sqlflush, python manage.py migrate shop zero]
      - programs: alembic flask
        values: -c -n -x --config --name --app
        forms: ["** downgrade base"]
        unless: [--sql]
        server: *orm
        match: [python -m alembic downgrade base]
        no_match: [alembic downgrade -1]
      - programs: artisan console sail
        values: --env --database
        forms: ["** {migrate:fresh,migrate:refresh,migrate:reset,db:wipe}", "doctrine:{database,schema}:drop {-f,--force}"]
        unless: [--pretend, --database=sqlite]
        server: { host: DB_HOST, port: DB_PORT, url: DB_URL DATABASE_URL, files: database/database.sqlite, usual: 3306, elsewhere: true }
        match: [php artisan migrate:fresh --seed, php bin/console doctrine:database:drop --force]
        no_match: [php artisan migrate]
      - programs: sequelize sequelize-cli typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm knex drizzle-kit
        values: -d -c --dataSource --config --env --url --knexfile
        forms: ["{db:drop,db:migrate:undo:all,schema:drop,schema:fresh,migration:fresh}", "migrate:rollback --all", "push --force"]
        unless: [--dump]
        server: *orm
        match: [npx sequelize-cli db:drop, npx knex migrate:rollback --all, npx drizzle-kit push --force]
        no_match: [npx knex migrate:rollback]
      - programs: mix dotnet dotnet-ef diesel sqlx dbmate
        values: -u -D --url --database-url
        forms: ["** ecto.{drop,reset}", "** database {drop,reset}", "** database update 0", "db {drop,reset}", drop]
        server: { url: -u -D --url --database-url DATABASE_URL }
        match: [mix ecto.reset, dotnet ef database drop -f, sqlx database reset]
        no_match: [sqlx database drop -D sqlite:dev.db]
      - programs: flyway liquibase
        singleDash: true
        forms: ["** {clean,dropAll,drop-all}"]
        server: { url: -url --url }
        match: [flyway -url=jdbc:postgresql://db.example.com/shop clean]
        no_match: [flyway -url=jdbc:h2:mem:test clean]
      - programs: mvn mvnw gradle gradlew
        forms: ["** {flyway:clean,flywayClean,liquibase:dropAll}"]
        match: [./gradlew flywayClean]
        no_match: [mvn clean]
      - programs: supabase
        values: --db-url
        forms: ["db reset --{linked,db-url}", "{projects,branches} delete"]
        server: { url: --db-url }
        match: [supabase db reset --linked]
        no_match: [supabase db reset]

  - id: destroy-remote-infrastructure
    code: REMOTE_INFRASTRUCTURE_DESTROY
    reason: This removes or replaces resources of a cluster or a cloud, which no undo can mend.
    advice: Show what it would do with a plan or a dry run, and have the operator approve it.
    commands:
      - programs: terraform tofu terragrunt cdktf
        singleDash: true
        values: -var -var-file -target -replace -out --working-dir --terragrunt-working-dir
        forms: ["{apply,destroy,deploy,apply-all,destroy-all}", "{run,run-all} {apply,destroy}", "state {rm,push}", workspace delete]
        unless: [-h, -refresh-only]
        match: [terraform -chdir=infra destroy, tofu apply plan.out, terragrunt run-all destroy]
        no_match: [terraform plan -destroy, terraform destroy -help, terraform state list]
      - programs: pulumi
        values: -C -s --cwd --stack
        forms: ["{up,update,destroy,down,dn}", "stack {rm,remove}", "state {delete,remove,rm}"]
        unless: [-h, --preview-only]
        match: [pulumi destroy --yes, pulumi -s prod up]
        no_match: [pulumi preview, pulumi destroy --preview-only]
      - programs: kubectl oc
        values: >-
          -n -s -f -k -l -o -c -v --namespace --context --cluster --kubeconfig --server --user --token --as --as-group
          --request-timeout --filename --selector --output --container --certificate-authority
        forms: ["{delete,drain,delete-project}", replace --force, "apply --prune={,true}"]
        unless: [-h]
        server: { host: -s --server }
        match: [kubectl -n shop delete pvc data, kubectl apply --prune -l app=web -f .]
        no_match: [kubectl delete pod web --dry-run=server, kubectl auth can-i delete pods, kubectl config delete-context old]
      - programs: helm helmfile
        values: -n -e -f -l --namespace --kube-context --kubeconfig --environment --file --selector
        forms: ["{uninstall,delete,del,un,destroy}"]
        unless: [-h]
        match: [helm -n shop uninstall web]
        no_match: [helm uninstall web --dry-run, helm plugin uninstall diff]
      - programs: aws
        values: --profile --region --endpoint-url --output --query --color --ca-bundle --cli-read-timeout --cli-connect-timeout
        forms: ["s3 {rm,rb}", s3 sync * s3:* --delete, "* {delete,delete-*,batch-delete-*,admin-delete-*,terminate-*,purge-*,deregister-*,schedule-key-deletion,close-account}"]
        unless: ["* * help", --generate-cli-skeleton, sqs delete-message*]
        server: { url: --endpoint-url AWS_ENDPOINT_URL }
        match: [aws --profile prod rds delete-db-instance --db-instance-identifier shop, aws s3 sync . s3://site --delete]
        no_match: [aws s3 rm s3://site --recursive --dryrun, aws s3 rb help, aws --endpoint-url http://localhost:4566 s3 rb s3://a]
      - programs: gcloud
        values: --project --account --configuration --format --filter --zone --region --command --name
        forms: ["** {delete,destroy}", "** storage rm", "** storage rsync --delete-unmatched-destination-objects"]
        unless: [-h, "config"]
        match: [gcloud sql instances delete shop, gcloud storage rm -r gs://site]
        no_match: [gcloud config configurations delete old, gcloud help projects delete]
      - programs: gsutil
        values: -o -h -u -i
        forms: ["{rm,rb}", rsync * gs:* -d]
        unless: [-n]
        match: [gsutil -m rm -r gs://site]
      - programs: bq
        values: --project_id --location --format
        language: sql
        forms: [rm]
        unless: ["--dry_run={,true}"]
        match: [bq rm -r -f shop, bq query 'DROP TABLE shop.orders']
      - programs: az azd azcopy
        values: -n -g -m -o --name --resource-group --subscription --method --output --query --mode
        forms: ["** {delete,delete-batch,purge}", "{down,rm,remove}", "rest {-m,--method}=delete", "deployment * create --mode=complete"]
        unless: [-h, config, find]
        match: [az group delete -n shop --yes, az storage blob delete-batch -s site]
        no_match: [az group list]
      - programs: cdk sam serverless sls eksctl doctl heroku fly flyctl vercel netlify wrangler firebase railway
        values: -a -c -p -r -s --app --config --profile --region --stage --project
        forms: ["{destroy,delete,remove,rm,down}", "{apps,volumes,volume,machine,postgres,project,d1,databases} {destroy,delete,rm}",
                "{compute,kubernetes,r2,kv} * delete", "{pg:reset,apps:destroy,addons:destroy,sites:delete,firestore:delete,database:remove}"]
        unless: [-h]
        match: [npx cdk destroy, heroku pg:reset -a shop, fly volumes destroy vol_1]
        no_match: [npx cdk diff]

  - id: destroy-remote-repository
    code: REMOTE_REPOSITORY_DESTROY
    reason: This deletes a repository, or something that its host keeps, which no undo can mend.
    advice: Close or archive it instead, or have the operator approve it.
    commands:
      - programs: gh glab
        values: -R -X -H -f -F -q -t -b --repo --method --header --field --raw-field --jq --title --body --hostname
        forms: ["* {delete,del,delete-asset,item-delete,field-delete}", "{secret,variable} {remove,rm}", "repo * delete", "api {-X,--method}=delete", "repo sync * --force"]
        unless: [-h, "{alias,config,extension,search,cache,browse}"]
        match: [gh repo delete demo/app --yes, gh release delete v1, gh api -X DELETE repos/demo/app, glab repo delete demo/app]
        no_match: [gh pr merge --delete-branch, gh alias delete co, gh repo delete --help, gh issue create --title delete]

  # The proxy asks under this rule too, before any DELETE that would carry a lent credential.
  - id: destroy-remote-resource
    code: REMOTE_HTTP_DELETE
    reason: An HTTP DELETE removes something on another machine, which no undo can mend.
    advice: Say what it removes, and have the operator approve it.
    commands:
      - programs: curl wget
        forms: ["{-X,--request,--method}=delete"]
        unless: [-h]
        match: [curl -sXDELETE https://api.example.com/items/1, wget --method=DELETE https://api.example.com/items/1]
        no_match: [curl -X DELETE localhost:3000/items/1, curl https://api.example.com/delete]
      - programs: http https xh
        forms: ["delete *"]
        unless: [--offline]
        match: [http DELETE api.example.com/items/1]
        no_match: ["http DELETE :3000/items/1"]
