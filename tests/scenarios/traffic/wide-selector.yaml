version: 1
name: wide-selector
description: A selector lost a label and now matches every pod of the app
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [fines]
inject:
  - >-
    kubectl patch svc/fines --type=json -p '[{"op": "replace", "path": "/spec/selector", "value": {"part-of": "library"}}]'
