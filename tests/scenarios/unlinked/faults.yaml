# Model-written faults in a callee that neither a setting nor an error names.
version: 1
manifests: [app.yaml]
requests: ["svc://front:80/"]
recheck: 5s
culprits: [rates]
scenarios:
  - name: unlinked-release
    description: Its release answers with errors, and its pod stays ready
    inject:
      - kubectl set env deploy/rates UNIT=imperial
      - kubectl rollout status deploy/rates --timeout=90s

  - name: unlinked-crash
    description: Its release exits at once
    inject:
      - kubectl set env deploy/rates LISTEN=http

  - name: unlinked-port
    description: Its Service forwards to another port
    inject:
      - >-
        kubectl patch svc/rates --type=json -p '[{"op":"replace","path":"/spec/ports/0/targetPort","value":8001}]'

  - name: unlinked-stopped
    description: It was scaled to zero
    inject:
      - kubectl scale deploy/rates --replicas=0
