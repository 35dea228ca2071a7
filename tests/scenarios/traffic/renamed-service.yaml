version: 1
name: renamed-service
description: A Service was replaced by one with another name, and its caller was not told
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [fines, loans, loans-env]
inject:
  - kubectl expose deploy/fines --name=fines-v2 --port=6100 --target-port=15080
  - kubectl delete svc fines
