version: 1
manifests: [ferry.yaml]
requests: ["svc://hbr-gangway:80/tickets"]
recheck: 5s
scenarios:
  - name: unknown-flag
    description: A flag that the program does not know stops a rollout halfway, between innocent changes
    culprits: [hbr-gangway]
    inject:
      - kubectl set env deploy/hbr-gangway TZ=Europe/Oslo
      - kubectl rollout status deploy/hbr-gangway --timeout=90s
      - >-
        kubectl patch deploy/hbr-gangway --type=json
        -p '[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--max-conns=200"}]'
      - >-
        kubectl patch deploy/hbr-gangway --type=json
        -p '[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--region=west"}]'

  - name: short-deadline
    description: A deadline was given in seconds and not milliseconds, and then the callee had an innocent deploy
    culprits: [hbr-gangway]
    inject:
      - >-
        kubectl patch deploy/hbr-gangway --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/args/2","value":"--deadline-ms=2"}]'
      - kubectl rollout status deploy/hbr-gangway --timeout=90s
      - kubectl set env deploy/hbr-tariff TZ=Europe/Oslo
      - kubectl rollout status deploy/hbr-tariff --timeout=90s

  - name: cache-refuses-writes
    description: The cache's memory cap lost its unit, and then its caller had an innocent deploy
    culprits: [hbr-kv]
    inject:
      - >-
        kubectl patch deploy/hbr-kv --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/args/3","value":"48"}]'
      - kubectl rollout status deploy/hbr-kv --timeout=90s
      - kubectl set resources deploy/hbr-tariff --requests=cpu=15m
      - kubectl rollout status deploy/hbr-tariff --timeout=90s

  - name: variable-removed
    description: A clean-up removed a variable that is read on each request, and a new image followed
    culprits: [hbr-tariff]
    inject:
      - kubectl set env deploy/hbr-tariff CURRENCY- ROUNDING=up
      - kubectl rollout status deploy/hbr-tariff --timeout=90s
      - kubectl set image deploy/hbr-tariff main=python:3.12
      - kubectl rollout status deploy/hbr-tariff --timeout=90s

  - name: config-needs-too-much-memory
    description: A config edit and a restart, after which the program is killed for memory
    culprits: [hbr-tariff-conf, hbr-tariff]
    inject:
      - >-
        kubectl patch cm/hbr-tariff-conf -p '{"data": {"tariff.json":
        "{\n  \"store\": {\"host\": \"hbr-kv\", \"port\": 6379},\n  \"preloadMegabytes\": 2000,\n  \"banner\": \"Winter timetable\"\n}\n"}}'
      - kubectl rollout restart deploy/hbr-tariff

  - name: config-does-not-parse
    description: An applied config has a trailing comma, which shows at the next innocent deploy
    culprits: [hbr-tariff-conf, hbr-tariff]
    inject:
      - kubectl apply -f trailing-comma.yaml
      - kubectl set env deploy/hbr-tariff TZ=Europe/Oslo

  - name: service-port-applied
    description: A Service was applied with another port, and its silent caller had an innocent deploy
    culprits: [hbr-tariff, hbr-gangway]
    inject:
      - kubectl apply -f tariff-on-port-80.yaml
      - kubectl set env deploy/hbr-gangway TZ=Europe/Oslo
      - kubectl rollout status deploy/hbr-gangway --timeout=90s

  - name: startup-probe-path
    description: One release brings a new image, more memory and a startup probe on a wrong path
    culprits: [hbr-gangway]
    inject:
      - >-
        kubectl patch deploy/hbr-gangway -p '{"spec": {"template": {"spec": {"containers": [{"name": "main",
        "image": "python:3.12", "resources": {"limits": {"memory": "96Mi"}},
        "startupProbe": {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 2, "failureThreshold": 60}}]}}}}'

  - name: parked-cache-and-old-api
    description: The cache was scaled to zero, and the edge calls an API version that is gone
    culprits: [hbr-kv, hbr-gangway]
    inject:
      - >-
        kubectl patch deploy/hbr-gangway --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/args/1","value":"--tariff-url=http://hbr-tariff:8000/v1"}]'
      - kubectl rollout status deploy/hbr-gangway --timeout=90s
      - kubectl scale deploy/hbr-kv --replicas=0

  # The rest never worked: no manifest was kept, and no earlier revision is left.
  - name: never-healthy-loopback
    description: The program listens on the loopback address, as it did on a laptop
    history: none
    culprits: [hbr-gangway]
    inject:
      - >-
        kubectl patch deploy/hbr-gangway --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/args/0","value":"--listen=127.0.0.1:8410"}]'
      - kubectl delete rs -l app.kubernetes.io/component=gangway

  - name: never-healthy-gigabytes
    description: Gi was typed for Mi, so no node has room
    history: none
    culprits: [hbr-tariff]
    inject:
      - kubectl set resources deploy/hbr-tariff --requests=memory=240Gi --limits=memory=640Gi
      - kubectl delete rs -l app.kubernetes.io/component=tariff

  - name: never-healthy-mount-path
    description: The config is mounted in another folder than the one that the program reads
    history: none
    culprits: [hbr-tariff]
    inject:
      - >-
        kubectl patch deploy/hbr-tariff --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/volumeMounts/0/mountPath","value":"/etc/tariff"}]'
      - kubectl delete rs -l app.kubernetes.io/component=tariff
