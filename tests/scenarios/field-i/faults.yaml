version: 1
scenarios:
  - <<: &sawmill
      manifests:
      - sawmill/app.yaml
      images:
      - name: localhost/field-i/nginx:1
        debian:
        - nginx
      - name: localhost/sawmill/api:1.0
        conda:
        - python=3.12
        - gunicorn
        - psycopg
        - redis-py
        files:
          /app/api.py: sawmill/api.py
      - name: localhost/sawmill/postgres:17
        conda:
        - postgresql=17
        files:
          /etc/passwd: sawmill/passwd
      addons:
      - volumes
      requests:
      - svc://web:8080/stock
      - POST svc://web:8080/orders
      same_replies:
      - svc://web:8080/stock
    name: sawmill-open-transaction
    description: A forgotten psql pod holds a table lock
    inject:
    - 'kubectl run stocktake --image localhost/sawmill/postgres:17 --restart Never --overrides ''{"spec": {"containers":
      [{"name": "stocktake", "image": "localhost/sawmill/postgres:17", "command": ["sh", "-c", "trap exit TERM; (echo
      ''"''"''BEGIN; LOCK TABLE stock;''"''"''; sleep 86400) | psql & wait"], "envFrom": [{"configMapRef": {"name":
      "api-env"}}, {"secretRef": {"name": "db-login"}}]}]}}'''
    - kubectl wait --for condition=Ready pod/stocktake --timeout 60s
    - fault: pause-execution
      seconds: 2
    fix:
    - kubectl delete pod stocktake
    culprits:
    - stocktake
    - db

  - <<: *sawmill
    name: sawmill-sequence-behind
    description: An import leaves a sequence behind its table
    inject:
    - kubectl exec db-0 -- psql -U postgres -c "SELECT setval('orders_id_seq', 1)"
    fix:
    - kubectl exec db-0 -- psql -U postgres -c "SELECT setval('orders_id_seq', max(id)) FROM orders"
    culprits:
    - db

  - <<: *sawmill
    name: sawmill-left-read-only
    description: The database stays read-only after maintenance
    inject:
    - kubectl exec db-0 -- psql -U postgres -c "ALTER SYSTEM SET default_transaction_read_only = on" -c "SELECT pg_reload_conf()"
    fix:
    - kubectl exec db-0 -- psql -U postgres -c "ALTER SYSTEM RESET default_transaction_read_only" -c "SELECT pg_reload_conf()"
    culprits:
    - db

  - <<: *sawmill
    name: sawmill-stale-password
    description: The password is rotated, but running pods keep the old one
    inject:
    - kubectl exec db-0 -- psql -U postgres -c "ALTER ROLE mill PASSWORD 'rift-sawn'"
    - 'kubectl patch secret db-login --type merge -p ''{"stringData": {"PGPASSWORD": "rift-sawn"}}'''
    fix:
    - fault: restart-kubernetes-workload
      name: api
    culprits:
    - api
    - db-login

  - <<: *sawmill
    name: sawmill-connections-used-up
    description: The pools of the reporting pods take every connection
    inject:
    - fault: scale-kubernetes-workload
      name: reports
      replicas: 3
    - fault: pause-execution
      seconds: 3
    fix:
    - kubectl scale deploy/reports --replicas 0
    culprits:
    - reports

  - <<: *sawmill
    name: sawmill-stale-upstream
    description: A Service is recreated, and nginx keeps its old address
    inject:
    - kubectl delete service api
    - kubectl expose deploy/api --port 8000
    fix:
    - fault: restart-kubernetes-workload
      name: web
    culprits:
    - web
    - api

  - <<: *sawmill
    name: sawmill-grant-revoked
    description: An access review revokes a privilege that inserts need
    inject:
    - kubectl exec db-0 -- psql -U postgres -c "REVOKE ALL ON SEQUENCE orders_id_seq FROM mill"
    fix:
    - kubectl exec db-0 -- psql -U postgres -c "GRANT USAGE ON SEQUENCE orders_id_seq TO mill"
    culprits:
    - db

  - <<: *sawmill
    name: sawmill-early-migration
    description: A column is renamed before the code that expects it ships
    inject:
    - kubectl exec db-0 -- psql -U postgres -c "ALTER TABLE stock RENAME length_mm TO length"
    fix:
    - kubectl exec db-0 -- psql -U postgres -c "ALTER TABLE stock RENAME length TO length_mm"
    culprits:
    - db

  - <<: *sawmill
    name: sawmill-hba-narrowed
    description: pg_hba.conf admits only a network that the pods are not on
    inject:
    - 'kubectl patch configmap db-conf --type merge -p ''{"data": {"pg_hba.conf": "local all all trust\nhost all all
      192.0.2.0/24 scram-sha-256\n"}}'''
    - fault: restart-kubernetes-workload
      name: db
      kind: StatefulSet
    fix:
    - 'kubectl patch configmap db-conf --type merge -p ''{"data": {"pg_hba.conf": "local all all trust\nhost all all
      all scram-sha-256\n"}}'''
    - fault: restart-kubernetes-workload
      name: db
      kind: StatefulSet
    culprits:
    - db-conf
    - db

  - <<: *sawmill
    name: sawmill-header-too-big
    description: A longer security policy overflows nginx's header buffer
    inject:
    - 'kubectl patch configmap api-env --type merge -p ''{"data": {"CSP": "default-src ''self''; img-src https://product-images.timber-merchant-0.example.com
      https://product-images.timber-merchant-1.example.com https://product-images.timber-merchant-2.example.com https://product-images.timber-merchant-3.example.com
      https://product-images.timber-merchant-4.example.com https://product-images.timber-merchant-5.example.com https://product-images.timber-merchant-6.example.com
      https://product-images.timber-merchant-7.example.com https://product-images.timber-merchant-8.example.com https://product-images.timber-merchant-9.example.com
      https://product-images.timber-merchant-10.example.com https://product-images.timber-merchant-11.example.com https://product-images.timber-merchant-12.example.com
      https://product-images.timber-merchant-13.example.com https://product-images.timber-merchant-14.example.com https://product-images.timber-merchant-15.example.com
      https://product-images.timber-merchant-16.example.com https://product-images.timber-merchant-17.example.com https://product-images.timber-merchant-18.example.com
      https://product-images.timber-merchant-19.example.com https://product-images.timber-merchant-20.example.com https://product-images.timber-merchant-21.example.com
      https://product-images.timber-merchant-22.example.com https://product-images.timber-merchant-23.example.com https://product-images.timber-merchant-24.example.com
      https://product-images.timber-merchant-25.example.com https://product-images.timber-merchant-26.example.com https://product-images.timber-merchant-27.example.com
      https://product-images.timber-merchant-28.example.com https://product-images.timber-merchant-29.example.com https://product-images.timber-merchant-30.example.com
      https://product-images.timber-merchant-31.example.com https://product-images.timber-merchant-32.example.com https://product-images.timber-merchant-33.example.com
      https://product-images.timber-merchant-34.example.com https://product-images.timber-merchant-35.example.com https://product-images.timber-merchant-36.example.com
      https://product-images.timber-merchant-37.example.com https://product-images.timber-merchant-38.example.com https://product-images.timber-merchant-39.example.com
      https://product-images.timber-merchant-40.example.com https://product-images.timber-merchant-41.example.com https://product-images.timber-merchant-42.example.com
      https://product-images.timber-merchant-43.example.com https://product-images.timber-merchant-44.example.com https://product-images.timber-merchant-45.example.com
      https://product-images.timber-merchant-46.example.com https://product-images.timber-merchant-47.example.com https://product-images.timber-merchant-48.example.com
      https://product-images.timber-merchant-49.example.com https://product-images.timber-merchant-50.example.com https://product-images.timber-merchant-51.example.com
      https://product-images.timber-merchant-52.example.com https://product-images.timber-merchant-53.example.com https://product-images.timber-merchant-54.example.com
      https://product-images.timber-merchant-55.example.com https://product-images.timber-merchant-56.example.com https://product-images.timber-merchant-57.example.com
      https://product-images.timber-merchant-58.example.com https://product-images.timber-merchant-59.example.com https://product-images.timber-merchant-60.example.com
      https://product-images.timber-merchant-61.example.com https://product-images.timber-merchant-62.example.com https://product-images.timber-merchant-63.example.com
      https://product-images.timber-merchant-64.example.com https://product-images.timber-merchant-65.example.com https://product-images.timber-merchant-66.example.com
      https://product-images.timber-merchant-67.example.com https://product-images.timber-merchant-68.example.com https://product-images.timber-merchant-69.example.com
      https://product-images.timber-merchant-70.example.com https://product-images.timber-merchant-71.example.com https://product-images.timber-merchant-72.example.com
      https://product-images.timber-merchant-73.example.com https://product-images.timber-merchant-74.example.com https://product-images.timber-merchant-75.example.com
      https://product-images.timber-merchant-76.example.com https://product-images.timber-merchant-77.example.com https://product-images.timber-merchant-78.example.com
      https://product-images.timber-merchant-79.example.com https://product-images.timber-merchant-80.example.com https://product-images.timber-merchant-81.example.com
      https://product-images.timber-merchant-82.example.com https://product-images.timber-merchant-83.example.com"}}'''
    - fault: restart-kubernetes-workload
      name: api
    - fault: pause-execution
      seconds: 2
    fix:
    - 'kubectl patch configmap api-env --type merge -p ''{"data": {"CSP": "default-src ''self''"}}'''
    - fault: restart-kubernetes-workload
      name: api
    culprits:
    - api-env
    - api
    - web-conf
    - web

  - <<: &skilift
      manifests:
      - skilift/app.yaml
      images:
      - name: localhost/skilift/lift:1.0
        conda:
        - python=3.12
        - gunicorn
        - psycopg
        - redis-py
        files:
          /app/lift.py: skilift/lift.py
      - name: localhost/skilift/valkey:9.1
        conda:
        - valkey-server=9.1
      addons:
      - volumes
      requests:
      - POST svc://gate:8000/scan
      - svc://gate:8000/season
      same_replies:
      - svc://gate:8000/season
    name: skilift-primary-demoted
    description: An abandoned migration leaves the primary a replica
    inject:
    - kubectl exec valkey-0 -- valkey-cli replicaof valkey-next 6379
    fix:
    - kubectl exec valkey-0 -- valkey-cli replicaof no one
    culprits:
    - valkey

  - <<: *skilift
    name: skilift-no-replicas
    description: The replica that writes depend on is scaled away
    inject:
    - kubectl exec valkey-0 -- valkey-cli config set min-replicas-to-write 1
    - kubectl scale deploy/valkey-replica --replicas 0
    - fault: pause-execution
      seconds: 3
    fix:
    - kubectl scale deploy/valkey-replica --replicas 1
    - fault: pause-execution
      seconds: 10
    culprits:
    - valkey-replica
    - valkey

  - <<: *skilift
    name: skilift-memory-filled
    description: A Job fills the store with scratch data that never expires
    inject:
    - kubectl create job heatmap --image localhost/skilift/valkey:9.1 -- valkey-cli -h valkey setrange tmp:heatmap 30000000
      x
    - kubectl wait --for condition=Complete job/heatmap --timeout 60s
    fix:
    - kubectl exec valkey-0 -- valkey-cli del tmp:heatmap
    culprits:
    - valkey
    - heatmap

  - <<: *skilift
    name: skilift-writes-to-replica
    description: The store's Service selects the replica
    inject:
    - 'kubectl patch service valkey --type merge -p ''{"spec": {"selector": {"role": "replica"}}}'''
    - fault: pause-execution
      seconds: 2
    - kubectl exec valkey-0 -- valkey-cli client kill type normal
    fix:
    - 'kubectl patch service valkey --type merge -p ''{"spec": {"selector": {"role": "primary"}}}'''
    - fault: pause-execution
      seconds: 2
    - kubectl exec deploy/valkey-replica -- valkey-cli client kill type normal
    culprits:
    - valkey

  - <<: *skilift
    name: skilift-poison-message
    description: One malformed scan crashes the worker again and again
    inject:
    - 'kubectl exec valkey-0 -- valkey-cli lpush scans ''{"id": "7f3a", "pass": "DAY-0091"}'''
    - fault: pause-execution
      seconds: 3
    fix:
    - kubectl exec valkey-0 -- valkey-cli lmove scans scans:dead left right
    - fault: restart-kubernetes-workload
      name: worker
    culprits:
    - worker
    - valkey

  - <<: *skilift
    name: skilift-wrong-type
    description: A reset by hand turns a hash into a string
    inject:
    - kubectl exec valkey-0 -- valkey-cli set rides 0
    fix:
    - kubectl exec valkey-0 -- valkey-cli del rides
    culprits:
    - valkey

  - <<: *skilift
    name: skilift-acl-tightened
    description: A hardened ACL forbids blocking commands
    inject:
    - kubectl exec valkey-0 -- valkey-cli acl setuser default -@blocking
    fix:
    - kubectl exec valkey-0 -- valkey-cli acl setuser default +@all
    culprits:
    - valkey

  - <<: *skilift
    name: skilift-service-link
    description: A new Service's environment variables shadow a setting
    inject:
    - kubectl create service clusterip store --tcp 80:8080
    - fault: pause-execution
      seconds: 1
    - kubectl delete pod -l app=worker
    - fault: pause-execution
      seconds: 4
    fix:
    - kubectl set env deploy/worker deploy/gate STORE_PORT=6379
    - kubectl rollout status deploy/gate --timeout 60s
    culprits:
    - store
    - worker

  - <<: *skilift
    name: skilift-queue-renamed
    description: The queue is renamed, and only the worker restarts
    inject:
    - 'kubectl patch configmap lift-env --type merge -p ''{"data": {"QUEUE_NAME": "scans-v2"}}'''
    - fault: restart-kubernetes-workload
      name: worker
    fix:
    - fault: restart-kubernetes-workload
      name: gate
    culprits:
    - lift-env
    - gate
    - worker

  - <<: *skilift
    name: skilift-quota-needs-requests
    description: A new quota rejects a replacement pod that has no requests
    inject:
    - kubectl create quota compute --hard requests.memory=2Gi
    - fault: pause-execution
      seconds: 2
    - kubectl delete pod -l app=worker
    fix:
    - kubectl set resources deploy/worker --requests memory=64Mi
    culprits:
    - compute
    - worker

  - <<: &observatory
      manifests:
      - observatory/app.yaml
      images:
      - name: localhost/field-i/nginx:1
        debian:
        - nginx
      - name: localhost/observatory/sky:1.0
        conda:
        - python=3.12
        - gunicorn
        - psycopg
        - redis-py
        files:
          /app/sky.py: observatory/sky.py
      requests:
      - svc://portal:8080/plan
    name: observatory-binding-removed
    description: A clean-up removes a RoleBinding that is in use
    inject:
    - kubectl delete rolebinding planner
    fix:
    - kubectl create rolebinding planner --role read-targets --serviceaccount {namespace}:planner
    culprits:
    - planner
    - read-targets

  - <<: *observatory
    name: observatory-named-port
    description: A Service's target port names a port that no container declares
    inject:
    - 'kubectl patch service ephemeris --type merge -p ''{"spec": {"ports": [{"port": 8000, "targetPort": "http"}]}}'''
    - fault: pause-execution
      seconds: 2
    fix:
    - 'kubectl patch service ephemeris --type merge -p ''{"spec": {"ports": [{"port": 8000, "targetPort": 8000}]}}'''
    culprits:
    - ephemeris

  - <<: *observatory
    name: observatory-token-half-rotated
    description: A shared token is rotated, and only the server restarts
    inject:
    - 'kubectl patch secret ephemeris-token --type merge -p ''{"stringData": {"API_TOKEN": "second-light"}}'''
    - fault: restart-kubernetes-workload
      name: ephemeris
    - fault: pause-execution
      seconds: 2
    fix:
    - fault: restart-kubernetes-workload
      name: planner
    culprits:
    - planner
    - ephemeris-token

  - <<: *observatory
    name: observatory-account-recreated
    description: A ServiceAccount is recreated, which voids its pod's token
    inject:
    - kubectl delete serviceaccount planner
    - kubectl create serviceaccount planner
    - fault: pause-execution
      seconds: 12
    fix:
    - fault: restart-kubernetes-workload
      name: planner
    culprits:
    - planner

  - <<: *observatory
    name: observatory-pod-security
    description: The namespace enforces a standard that a replacement pod breaks
    inject:
    - kubectl label namespace {namespace} pod-security.kubernetes.io/enforce=restricted
    - kubectl delete pod -l app=ephemeris
    fix:
    - 'kubectl patch deploy/ephemeris --type strategic -p ''{"spec": {"template": {"spec": {"securityContext": {"runAsNonRoot":
      true, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}}, "containers": [{"name": "ephemeris",
      "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}}}'''
    culprits:
    - ephemeris

  - <<: *observatory
    name: observatory-stray-pod
    description: A debugging pod carries the label of the planner's Service
    inject:
    - kubectl run planner-debug --image docker.io/library/busybox:1.36 --labels app=planner -- sh -c "trap exit TERM;
      sleep 86400 & wait"
    - kubectl wait --for condition=Ready pod/planner-debug --timeout 60s
    - fault: pause-execution
      seconds: 2
    fix:
    - kubectl delete pod planner-debug
    culprits:
    - planner-debug
    rounds: 15

  - <<: *observatory
    name: observatory-key-renamed
    description: A renamed ConfigMap key bites when a pod is replaced
    inject:
    - 'kubectl patch configmap site --type json -p ''[{"op": "move", "from": "/data/latitude", "path": "/data/site_latitude"}]'''
    - kubectl delete pod -l app=ephemeris
    fix:
    - 'kubectl patch configmap site --type json -p ''[{"op": "move", "from": "/data/site_latitude", "path": "/data/latitude"}]'''
    - fault: restart-kubernetes-workload
      name: ephemeris
    culprits:
    - site
    - ephemeris

  - <<: *observatory
    name: observatory-torn-cache
    description: A half-written cache file stays in an emptyDir
    inject:
    - kubectl exec deploy/ephemeris -- truncate -s 12 /cache/altitudes.json
    fix:
    - kubectl exec deploy/ephemeris -- rm /cache/altitudes.json
    culprits:
    - ephemeris

  - <<: *observatory
    name: observatory-pinned-host
    description: A host alias pins a dependency to an address where it does not listen
    inject:
    - 'kubectl patch deploy/planner --type merge -p ''{"spec": {"template": {"spec": {"hostAliases": [{"ip": "127.0.0.1",
      "hostnames": ["ephemeris"]}]}}}}'''
    - kubectl rollout status deploy/planner --timeout 60s
    - fault: pause-execution
      seconds: 2
    fix:
    - kubectl rollout undo deploy/planner
    - kubectl rollout status deploy/planner --timeout 60s
    culprits:
    - planner

  - <<: *observatory
    name: observatory-trailing-comma
    description: An edit by hand breaks JSON that is read on every request
    inject:
    - 'kubectl patch configmap targets --type merge -p ''{"data": {"targets.json": "[\"vega\", \"deneb\",]"}}'''
    fix:
    - 'kubectl patch configmap targets --type merge -p ''{"data": {"targets.json": "[\"vega\", \"deneb\"]"}}'''
    culprits:
    - targets
