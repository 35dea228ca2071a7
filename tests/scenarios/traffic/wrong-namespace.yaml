version: 1
name: wrong-namespace
description: An address in envFrom names another environment's namespace, with no history
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [loans, loans-env]
inject:
  - >-
    kubectl patch cm/loans-env -p '{"data": {"PENALTY_ENDPOINT": "http://fines.staging.svc.cluster.local:6100"}}'
  - kubectl rollout restart deploy/loans
  - kubectl rollout status deploy/loans --timeout=90s
