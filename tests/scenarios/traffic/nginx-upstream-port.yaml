version: 1
name: nginx-upstream-port
description: A wrong port in nginx.conf, edited with a harmless line, and no history
manifests: [app/library.yaml]
requests: ["GET svc://doorway:80/loans"]
history: none
recheck: 5s
culprits: [doorway, doorway-conf]
inject:
  - >-
    kubectl patch cm/doorway-conf -p '{"data": {"nginx.conf": "upstream lending {\n  server loans-api:9310;\n}\nserver {\n  listen 8088;\n  keepalive_timeout 30;\n  location / { proxy_pass http://lending; }\n}\n"}}'
  - kubectl rollout restart deploy/doorway
  - kubectl rollout status deploy/doorway --timeout=90s
