apiVersion: v1
kind: ConfigMap
metadata:
  name: scores-conf
data:
  valkey.conf: |
    save ""
    maxmemory 96
    maxmemory-policy noeviction
    repl-diskless-sync-delay 0
