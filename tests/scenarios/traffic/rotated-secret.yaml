version: 1
name: rotated-secret
description: A Secret was rotated, and only the caller has been restarted
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: apply
recheck: 5s
culprits: [shelf, shelf-access]
inject:
  - >-
    kubectl patch secret/shelf-access -p '{"stringData": {"token": "second-example-value"}}'
  - {fault: pause-execution, seconds: 2}
  - kubectl rollout restart deploy/loans
  - kubectl rollout status deploy/loans --timeout=90s
