version: 1
name: properties-port
description: Host and port are separate properties, and the port is mistyped, with no history
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [loans, loans-properties]
inject:
  - >-
    kubectl patch cm/loans-properties -p '{"data": {"application.properties": "stock.host=shelf-0.shelf-peers\nstock.port=7040\nloan.days=21\n"}}'
  - kubectl rollout restart deploy/loans
  - kubectl rollout status deploy/loans --timeout=90s
