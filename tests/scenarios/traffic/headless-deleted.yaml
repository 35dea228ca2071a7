version: 1
name: headless-deleted
description: The headless Service that gives a StatefulSet's pods their names was deleted
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [shelf-peers, shelf]
inject:
  - kubectl delete svc shelf-peers
