version: 1
name: bypassed-sidecar
description: A Service targets the app's declared port, which only listens on localhost
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [fines]
inject:
  - >-
    kubectl patch svc/fines --type=json -p '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": 5151}]'
