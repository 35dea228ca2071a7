version: 1
name: two-faults
description: A changed pod label hides a Service port in the wrong protocol
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [loans, loans-api, fines]
inject:
  - >-
    kubectl patch svc/fines --type=json -p '[{"op": "replace", "path": "/spec/ports/0/protocol", "value": "UDP"}]'
  - >-
    kubectl patch deploy/loans --type=json -p '[{"op": "replace", "path": "/spec/template/metadata/labels/track", "value": "canary"}]'
  - kubectl rollout status deploy/loans --timeout=90s
