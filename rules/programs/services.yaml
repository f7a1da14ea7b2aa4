# Clients of services and of other machines. What looks like a path is mostly a key, a topic or a path over there.
helm terraform aws gcloud az vault flyctl heroku vercel wrangler systemctl: { operands: package }
kubectl oc:
  options: { text: -n -c -l -o --namespace --container --context --selector --output, read: -f --filename --kubeconfig }
  operands: package
  subcommands: { exec run debug: { operands: text } }
adb: { options: { text: -s }, operands: any, subcommands: { shell exec-out: { operands: text, ordered: true } } }
redis-cli valkey-cli: { options: { read: --eval --cacert --cert --key } }
etcdctl: { options: { read: --cacert --cert --key } }
mosquitto_pub mosquitto_sub: { options: { read: -f --cafile --cert --key } }
dconf gsettings zkCli.sh rostopic rosparam rosservice dbus-send busctl gdbus: {}
