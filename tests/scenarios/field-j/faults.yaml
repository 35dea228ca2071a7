version: 1
images:
- name: localhost/field-j/nginx:1
  debian:
  - nginx
- name: localhost/field-j/postgres:17
  conda:
  - postgresql=17
  files:
    /etc/passwd: passwd
- name: localhost/field-j/valkey:9.1
  conda:
  - valkey-server=9.1
- name: localhost/brewery/app:1.0
  conda:
  - python=3.12
  - gunicorn
  - psycopg
  - redis-py
  files:
    /app: brewery/src
    /etc/passwd: passwd
- name: localhost/kennel/app:1.0
  conda:
  - python=3.12
  - gunicorn
  - psycopg
  - redis-py
  files:
    /app: kennel/src
    /etc/passwd: passwd
- name: localhost/seedbank/app:1.0
  conda:
  - python=3.12
  - gunicorn
  - psycopg
  - redis-py
  files:
    /app: seedbank/src
    /etc/passwd: passwd
scenarios:
- name: brewery-stale-upstream
  description: A Service was created anew, and nginx keeps its old address
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - kubectl delete service cellar
  - kubectl expose deployment cellar --port=8000
  - fault: pause-execution
    seconds: 3
  fix:
  - fault: restart-kubernetes-workload
    name: taproom
  culprits:
  - taproom
  - cellar
- name: brewery-table-lock
  description: A Job started by hand sits idle in a transaction that locks a table
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - kubectl create job stocktake-manual --from=cronjob/stocktake
  - fault: pause-execution
    seconds: 12
  fix:
  - kubectl delete job stocktake-manual --cascade=foreground
  culprits:
  - stocktake-manual
  - stocktake
- name: brewery-connections-taken
  description: A side client's pool takes every connection slot
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - kubectl set env deploy/dashboard POOL_SIZE=40
  - kubectl rollout status deploy/dashboard --timeout=90s
  - fault: pause-execution
    seconds: 10
  fix:
  - kubectl set env deploy/dashboard POOL_SIZE=2
  - kubectl rollout status deploy/dashboard --timeout=90s
  culprits:
  - dashboard
- name: brewery-password-rotated
  description: The password changed in the database and the Secret, but not in running pods
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - kubectl exec deploy/postgres -- psql -h /tmp -U postgres -c 'ALTER ROLE brewer PASSWORD '"'"'lauter-tun-42'"'"''
  - 'kubectl patch secret/db-login -p ''{"stringData": {"password": "lauter-tun-42"}}'''
  fix:
  - fault: restart-kubernetes-workload
    name: dashboard
  - fault: restart-kubernetes-workload
    name: cellar
  culprits:
  - cellar
  - db-login
- name: brewery-hba-wants-tls
  description: pg_hba.conf admits only TLS, which the server does not offer
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - 'kubectl patch configmap/postgres-conf -p ''{"data": {"pg_hba.conf": "local all all trust\nhostssl all all all scram-sha-256\n"}}'''
  - fault: restart-kubernetes-workload
    name: postgres
  fix:
  - 'kubectl patch configmap/postgres-conf -p ''{"data": {"pg_hba.conf": "local all all trust\nhost all all all scram-sha-256\n"}}'''
  - fault: restart-kubernetes-workload
    name: postgres
  culprits:
  - postgres
  - postgres-conf
- name: brewery-flag-before-migration
  description: A feature was switched on before its migration ran
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - kubectl set env deploy/cellar SHOW_BITTERNESS=true
  - kubectl rollout status deploy/cellar --timeout=90s
  - fault: pause-execution
    seconds: 3
  fix:
  - kubectl create job migrate-ibu --from=cronjob/migrate
  - kubectl wait --for=condition=complete job/migrate-ibu --timeout=60s
  culprits:
  - cellar
  - migrate
- name: brewery-shared-rate-limit
  description: All visitors share one rate limit, in minutes instead of seconds
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - 'kubectl patch configmap/taproom-conf -p ''{"data": {"limits.conf": "client_max_body_size 1m;\nlimit_req_zone $server_port
    zone=visitors:1m rate=2r/m;\nlimit_req zone=visitors;\n"}}'''
  - fault: restart-kubernetes-workload
    name: taproom
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch configmap/taproom-conf -p ''{"data": {"limits.conf": "client_max_body_size 1m;\n"}}'''
  - fault: restart-kubernetes-workload
    name: taproom
  culprits:
  - taproom
  - taproom-conf
- name: brewery-left-read-only
  description: The database was left read-only after maintenance
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - 'kubectl patch configmap/postgres-conf -p ''{"data": {"postgresql.conf": "listen_addresses = ''"''"''*''"''"''\nunix_socket_directories
    = ''"''"''/tmp''"''"''\nhba_file = ''"''"''/etc/pg/pg_hba.conf''"''"''\nmax_connections = 30\nshared_buffers = 16MB\ndynamic_shared_memory_type
    = mmap\nlog_lock_waits = on\nlog_line_prefix = ''"''"''%m [%p] %q%u@%d %a %h ''"''"''\ndefault_transaction_read_only =
    on\n"}}'''
  - fault: restart-kubernetes-workload
    name: postgres
  fix:
  - 'kubectl patch configmap/postgres-conf -p ''{"data": {"postgresql.conf": "listen_addresses = ''"''"''*''"''"''\nunix_socket_directories
    = ''"''"''/tmp''"''"''\nhba_file = ''"''"''/etc/pg/pg_hba.conf''"''"''\nmax_connections = 30\nshared_buffers = 16MB\ndynamic_shared_memory_type
    = mmap\nlog_lock_waits = on\nlog_line_prefix = ''"''"''%m [%p] %q%u@%d %a %h ''"''"''\n"}}'''
  - fault: restart-kubernetes-workload
    name: postgres
  culprits:
  - postgres
  - postgres-conf
- name: brewery-new-uid
  description: A hardening change runs PostgreSQL as a user who does not own its data
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  inject:
  - 'kubectl patch deploy/postgres -p ''{"spec": {"template": {"spec": {"securityContext": {"runAsUser": 65534, "runAsGroup":
    65534}}}}}'''
  - fault: pause-execution
    seconds: 10
  fix:
  - kubectl rollout undo deploy/postgres
  - kubectl rollout status deploy/postgres --timeout=90s
  culprits:
  - postgres
- name: brewery-selector-too-wide
  description: A Service lost its selector's app label, and matches a pod that does not serve
  manifests:
  - brewery/manifests.yaml
  requests:
  - svc://taproom:8080/batches
  - POST svc://taproom:8080/readings
  addons:
  - volumes
  rounds: 15
  inject:
  - kubectl label pod -l 'app in (cellar,dashboard)' tier=backend
  - 'kubectl patch service/cellar --type=json -p ''[{"op": "replace", "path": "/spec/selector", "value": {"tier": "backend"}}]'''
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch service/cellar --type=json -p ''[{"op": "replace", "path": "/spec/selector", "value": {"app": "cellar"}}]'''
  culprits:
  - cellar
- name: kennel-runtime-maxmemory
  description: maxmemory was set at run time, in the wrong unit
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - kubectl exec deploy/broker -- sh -c 'REDISCLI_AUTH=$VALKEYCLI_AUTH valkey-cli CONFIG SET maxmemory 512'
  fix:
  - fault: restart-kubernetes-workload
    name: broker
  - fault: restart-kubernetes-workload
    name: pricer
  culprits:
  - broker
- name: kennel-orphan-replica
  description: The broker was left as the replica of a host that is gone
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - kubectl exec deploy/broker -- sh -c 'REDISCLI_AUTH=$VALKEYCLI_AUTH valkey-cli REPLICAOF broker-next 6379'
  fix:
  - fault: restart-kubernetes-workload
    name: broker
  - fault: restart-kubernetes-workload
    name: pricer
  culprits:
  - broker
- name: kennel-group-lost
  description: The broker restarted and lost the consumer group, which workers create only at start
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - kubectl delete pod -l app=broker
  - kubectl rollout status deploy/broker --timeout=90s
  - fault: pause-execution
    seconds: 3
  fix:
  - fault: restart-kubernetes-workload
    name: pricer
  culprits:
  - pricer
  - broker
- name: kennel-service-link
  description: A new Service's link variable overrides a setting at the next pod start
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - kubectl expose deployment broker --name=valkey --port=6379
  - fault: pause-execution
    seconds: 2
  - kubectl delete pod -l app=desk
  - fault: pause-execution
    seconds: 6
  fix:
  - kubectl set env deploy/desk VALKEY_PORT=6379
  - kubectl rollout status deploy/desk --timeout=90s
  culprits:
  - desk
  - valkey
- name: kennel-label-dropped
  description: A label cleanup removed the label that a NetworkPolicy admits
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - 'kubectl patch deploy/desk -p ''{"spec": {"template": {"metadata": {"labels": {"broker-client": null}}}}}'''
  - kubectl rollout status deploy/desk --timeout=90s
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch deploy/desk -p ''{"spec": {"template": {"metadata": {"labels": {"broker-client": "true"}}}}}'''
  - kubectl rollout status deploy/desk --timeout=90s
  culprits:
  - desk
  - broker-clients
- name: kennel-secret-newline
  description: A Secret was saved again with a trailing newline, and one client restarted
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - 'kubectl patch secret/broker-login -p ''{"stringData": {"password": "good-dog-7\n"}}'''
  - fault: restart-kubernetes-workload
    name: desk
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch secret/broker-login -p ''{"stringData": {"password": "good-dog-7"}}'''
  - fault: restart-kubernetes-workload
    name: desk
  culprits:
  - broker-login
  - desk
- name: kennel-default-limit
  description: The namespace's default memory limit fell below what a worker needs
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - 'kubectl patch limitrange/defaults --type=merge -p ''{"spec": {"limits": [{"type": "Container", "default": {"memory":
    "40Mi"}, "defaultRequest": {"cpu": "10m", "memory": "24Mi"}}]}}'''
  - fault: pause-execution
    seconds: 2
  - kubectl delete pod -l app=pricer
  - fault: pause-execution
    seconds: 6
  fix:
  - 'kubectl patch limitrange/defaults --type=merge -p ''{"spec": {"limits": [{"type": "Container", "default": {"memory":
    "256Mi"}, "defaultRequest": {"cpu": "10m", "memory": "24Mi"}}]}}'''
  - fault: pause-execution
    seconds: 2
  - fault: restart-kubernetes-workload
    name: pricer
  culprits:
  - defaults
  - pricer
- name: kennel-trial-steals-jobs
  description: A trial worker shares the consumer group, and answers where nobody listens
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  rounds: 8
  inject:
  - kubectl scale deploy/pricer-trial --replicas=2
  - kubectl rollout status deploy/pricer-trial --timeout=90s
  - fault: pause-execution
    seconds: 8
  fix:
  - kubectl scale deploy/pricer-trial --replicas=0
  - fault: pause-execution
    seconds: 3
  culprits:
  - pricer-trial
- name: kennel-snapshot-fails
  description: Snapshots go to a read-only folder, so the broker refuses writes
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - 'kubectl patch configmap/broker-conf -p ''{"data": {"valkey.conf": "bind 0.0.0.0\ndir /etc/valkey\nsave 1 1\nmaxmemory
    64mb\nmaxmemory-policy noeviction\n"}}'''
  - fault: restart-kubernetes-workload
    name: broker
  - fault: restart-kubernetes-workload
    name: pricer
  - kubectl exec deploy/broker -- sh -c 'REDISCLI_AUTH=$VALKEYCLI_AUTH valkey-cli BGSAVE'
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch configmap/broker-conf -p ''{"data": {"valkey.conf": "bind 0.0.0.0\ndir /tmp\nsave \"\"\nmaxmemory 64mb\nmaxmemory-policy
    noeviction\n"}}'''
  - kubectl delete pod -l app=broker --grace-period=1
  - kubectl rollout status deploy/broker --timeout=90s
  - fault: restart-kubernetes-workload
    name: pricer
  culprits:
  - broker
  - broker-conf
- name: kennel-pod-security
  description: The namespace now enforces a Pod Security level that a replaced pod does not meet
  manifests:
  - kennel/manifests.yaml
  requests:
  - svc://desk:8000/quote
  addons:
  - network-policy
  inject:
  - kubectl label namespace {namespace} pod-security.kubernetes.io/enforce=restricted --overwrite
  - kubectl delete pod -l app=pricer
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch deploy/pricer -p ''{"spec": {"template": {"spec": {"securityContext": {"runAsNonRoot": true, "seccompProfile":
    {"type": "RuntimeDefault"}}, "containers": [{"name": "pricer", "securityContext": {"allowPrivilegeEscalation": false,
    "capabilities": {"drop": ["ALL"]}}}]}}}}'''
  - kubectl rollout status deploy/pricer --timeout=90s
  culprits:
  - pricer
- name: seedbank-binding-pruned
  description: A RoleBinding was pruned
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl delete rolebinding finder
  - fault: pause-execution
    seconds: 2
  fix:
  - kubectl create rolebinding finder --role=read-shelf-map --serviceaccount={namespace}:finder
  culprits:
  - finder
  - read-shelf-map
- name: seedbank-account-recreated
  description: A ServiceAccount was created anew, which voids its pod's token
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl delete serviceaccount finder
  - kubectl create serviceaccount finder
  - fault: pause-execution
    seconds: 13
  fix:
  - fault: restart-kubernetes-workload
    name: finder
  culprits:
  - finder
- name: seedbank-shard-scaled-away
  description: A sharded StatefulSet was scaled down as if its pods were alike
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl scale statefulset/shelf --replicas=1
  - fault: pause-execution
    seconds: 5
  fix:
  - kubectl scale statefulset/shelf --replicas=2
  - kubectl rollout status statefulset/shelf --timeout=90s
  culprits:
  - shelf
- name: seedbank-half-rotated-key
  description: A shared key was rotated, and only one shard has restarted since
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - 'kubectl patch secret/signing -p ''{"stringData": {"key": "spring-oat-2"}}'''
  - kubectl delete pod shelf-1
  - fault: pause-execution
    seconds: 2
  - kubectl rollout status statefulset/shelf --timeout=90s
  fix:
  - kubectl delete pod shelf-0
  - fault: restart-kubernetes-workload
    name: finder
  - kubectl rollout status statefulset/shelf --timeout=90s
  culprits:
  - signing
  - shelf
  - finder
- name: seedbank-scratch-full
  description: A forgotten dump fills one shard's scratch volume
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl exec shelf-0 -- sh -c 'dd if=/dev/zero of=/scratch/heap.dump bs=4096 count=2048; true'
  fix:
  - kubectl delete pod shelf-0
  - fault: pause-execution
    seconds: 2
  - kubectl rollout status statefulset/shelf --timeout=90s
  culprits:
  - shelf
  - shelf-0
- name: seedbank-rollback-stuck
  description: A StatefulSet was rolled back, but its broken pod is never replaced
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl set image statefulset/shelf shelf=localhost/seedbank/app:1.1
  - fault: pause-execution
    seconds: 10
  - kubectl rollout undo statefulset/shelf
  - fault: pause-execution
    seconds: 3
  fix:
  - kubectl delete pod shelf-1
  - fault: pause-execution
    seconds: 2
  - kubectl rollout status statefulset/shelf --timeout=90s
  culprits:
  - shelf
  - shelf-1
- name: seedbank-map-comma
  description: A hand edit left a trailing comma in JSON that is read live
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - 'kubectl patch configmap/shelf-map -p ''{"data": {"shelves.json": "{\"a-m\": \"shelf-0.shelf:7000\", \"n-z\": \"shelf-1.shelf:7000\",}"}}'''
  fix:
  - 'kubectl patch configmap/shelf-map -p ''{"data": {"shelves.json": "{\"a-m\": \"shelf-0.shelf:7000\", \"n-z\": \"shelf-1.shelf:7000\"}"}}'''
  culprits:
  - shelf-map
- name: seedbank-key-renamed
  description: A Secret's key was renamed, which shows only when a pod is replaced
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - 'kubectl patch secret/signing -p ''{"data": {"key": null}, "stringData": {"hmac-key": "winter-rye-1"}}'''
  - kubectl delete pod -l app=finder
  - fault: pause-execution
    seconds: 3
  fix:
  - 'kubectl patch secret/signing -p ''{"stringData": {"key": "winter-rye-1"}}'''
  - fault: restart-kubernetes-workload
    name: finder
  culprits:
  - signing
  - finder
- name: seedbank-proxy-for-all
  description: An egress proxy was set with no exception for the cluster
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl set env deploy/finder HTTP_PROXY=http://egress-proxy:3128 NO_PROXY=localhost,127.0.0.1
  - kubectl rollout status deploy/finder --timeout=90s
  - fault: pause-execution
    seconds: 3
  fix:
  - kubectl set env deploy/finder NO_PROXY=localhost,127.0.0.1,.shelf
  - kubectl rollout status deploy/finder --timeout=90s
  culprits:
  - finder
- name: seedbank-quota-wants-limits
  description: A new quota demands CPU limits, so an evicted shard cannot return
  manifests:
  - seedbank/manifests.yaml
  requests:
  - svc://finder:8000/seeds
  inject:
  - kubectl create quota compute --hard=limits.cpu=4
  - fault: pause-execution
    seconds: 3
  - kubectl delete pod shelf-1
  - fault: pause-execution
    seconds: 3
  fix:
  - kubectl delete quota compute
  - kubectl annotate statefulset/shelf retried=1
  - kubectl rollout status statefulset/shelf --timeout=90s
  culprits:
  - compute
  - shelf
