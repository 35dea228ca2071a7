version: 1
manifests: [app.yaml]
requests: ["svc://reception:80/appointments"]
scenarios:
  - name: image-tag-typo
    description: A release names a tag that does not exist, and then the caller is scaled up
    culprits: [bookings]
    inject:
      - kubectl set image deploy/bookings bookings=python:3.12-slimm
      - kubectl scale deploy/reception --replicas=2

  - name: database-memory-cut
    description: A round of savings trims two workloads, and the database no longer fits in its limit
    culprits: [patientdb]
    inject:
      - kubectl set resources sts/patientdb --requests=memory=32Mi --limits=memory=32Mi
      - kubectl set resources deploy/leaflets --limits=memory=24Mi
      - kubectl rollout status deploy/leaflets --timeout=90s

  - name: url-typo-in-env-from
    description: A host is mistyped in a ConfigMap of variables, which a restart picks up
    culprits: [reception-env, reception]
    inject:
      - >-
        kubectl patch cm/reception-env -p '{"data": {"BOOKINGS_URL": "http://bokings:5050"}}'
      - kubectl rollout restart deploy/reception
      - kubectl rollout status deploy/reception --timeout=90s

  - name: staging-database-name
    description: An applied config file has the staging database's name beside an innocent edit
    culprits: [bookings-ini, bookings]
    inject:
      - kubectl apply -f wrong-database.yaml
      - kubectl rollout restart deploy/bookings
      - kubectl rollout status deploy/bookings --timeout=90s

  - name: readiness-on-wrong-port
    description: After an innocent deploy, the readiness probe is moved to a port where nothing listens
    culprits: [bookings]
    inject:
      - kubectl set env deploy/bookings LOG_LEVEL=info
      - kubectl rollout status deploy/bookings --timeout=90s
      - >-
        kubectl patch deploy/bookings --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/port","value":8080}]'

  - name: service-remade-with-wrong-selector
    description: A Service is deleted and made anew with a selector that matches no pod
    culprits: [bookings]
    inject:
      - kubectl delete svc/bookings
      - kubectl create -f selector-typo.yaml

  - name: init-waits-for-wrong-host
    description: A Deployment is made anew with an init container that waits for a host of another app
    culprits: [bookings]
    inject:
      - kubectl delete deploy/bookings --cascade=foreground
      - kubectl create -f waits-for-postgres.yaml

  - name: wrong-secret-and-target-port
    description: The API takes its password from another Secret, and the static site's Service has a wrong target port
    culprits: [bookings, leaflets]
    inject:
      - kubectl create secret generic reporting-login --from-literal=password=example-password-two
      - >-
        kubectl patch deploy/bookings --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/env/0/valueFrom/secretKeyRef/name","value":"reporting-login"}]'
      - kubectl rollout status deploy/bookings --timeout=90s
      - >-
        kubectl patch svc/leaflets --type=json -p '[{"op":"replace","path":"/spec/ports/0/targetPort","value":80}]'
