version: 1
name: host-alias
description: A leftover hostAlias sends a Service's name to the pod itself
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: apply
recheck: 5s
culprits: [loans]
inject:
  - >-
    kubectl patch deploy/loans -p '{"spec": {"template": {"spec": {"hostAliases": [{"ip": "127.0.0.1", "hostnames": ["fines"]}]}}}}'
  - kubectl rollout status deploy/loans --timeout=90s
