version: 1
name: renamed-container-port
description: A container's port was renamed, and its Service still targets the old name
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [loans, loans-api]
inject:
  - >-
    kubectl patch deploy/loans --type=json -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/ports/0/name", "value": "http"}]'
  - kubectl rollout status deploy/loans --timeout=90s
