# Clients of services and of other machines. What looks like a path is mostly a key, a topic or a path over there.
helm helmfile:
  options:
    text: -n --namespace --set --set-string --set-json --set-literal --state-values-set --description
    read: -f --values --file --kubeconfig
    any: --set-file
  operands: target
terraform tofu terragrunt packer:
  singleDash: true
  options: { text: -var --var -target -replace, read: -var-file }
  operands: target
  subcommands: { import output state taint untaint workspace: { operands: text } }
pulumi: { operands: target, subcommands: { config: { operands: text } } }
aws:
  options: { text: --name --names --path --prefix --key --value --query --secret-id --log-group-name --parameters }
  operands: target
  subcommands: { logs: { operands: text } }
gcloud az flyctl fly heroku vercel netlify railway wrangler cdk sam serverless sls systemctl:
  options:
    text: >-
      --name --command --set-env-vars --update-env-vars --set-secrets --update-secrets --substitutions --env --context
      --param --parameter-overrides
    any: --metadata-from-file
  operands: target
vault consul nomad:
  singleDash: true
  options: { text: -var -path -mount -field }
  operands: target
  subcommands:
    read list delete: { operands: text }
    kv: { subcommands: { get list delete metadata: { operands: text }, put patch: { leading: [text] } } }
ansible ansible-playbook:
  options: { text: -a -m -t -l -u --args --module-name --tags --limit, target: -e --extra-vars, read: --private-key }
  operands: package
kustomize jsonnet:
  options: { text: -V -A --ext-str --tla-str --from-literal, any: --from-file --ext-str-file --tla-str-file }
  operands: target
vagrant: { options: { text: -c --command }, operands: target }
kubectl oc:
  options:
    text: -n -c -l -o -p --namespace --container --context --selector --output --from-literal --env --patch --raw
    read: -f --filename --kubeconfig
    any: --from-file
  operands: target
  subcommands: { exec run debug get describe delete logs: { operands: text } }
adb: { options: { text: -s }, operands: any, subcommands: { shell exec-out: { operands: text, ordered: true } } }
redis-cli valkey-cli: { options: { read: --eval --cacert --cert --key } }
etcdctl: { options: { read: --cacert --cert --key } }
mosquitto_pub mosquitto_sub: { options: { read: -f --cafile --cert --key } }
dconf gsettings zkCli.sh rostopic rosparam rosservice dbus-send busctl gdbus: {}
