version: 1
name: sidecar-upstream
description: A silent sidecar forwards to the wrong local port, and its caller has an innocent deploy
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: apply
recheck: 5s
culprits: [fines]
inject:
  - >-
    kubectl patch deploy/fines --type=json -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/args/1", "value": "--upstream=127.0.0.1:5115"}]'
  - kubectl rollout status deploy/fines --timeout=90s
  - kubectl set env deploy/loans LOG_FORMAT=plain
  - kubectl rollout status deploy/loans --timeout=90s
