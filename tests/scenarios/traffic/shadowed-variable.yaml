version: 1
name: shadowed-variable
description: A variable shadows the one from envFrom, and an innocent deploy follows
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: apply
recheck: 5s
culprits: [loans]
inject:
  - kubectl set env deploy/loans PENALTY_ENDPOINT=http://localhost:6100
  - kubectl rollout status deploy/loans --timeout=90s
  - kubectl set env deploy/loans LOG_FORMAT=plain
  - kubectl rollout status deploy/loans --timeout=90s
