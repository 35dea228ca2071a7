version: 1
scenarios:
  - name: laundry-password-ends-in-a-newline
    description: The app's Secret is encoded anew with `echo`, so its password ends in a newline
    <<: &laundry
      manifests: [apps/laundry.yaml]
      addons: [volumes]
      requests: [GET svc://edge:80/api/machines, POST svc://edge:80/api/slots]
      same_replies: [GET svc://edge:80/api/machines]
      images:
        - name: localhost/laundry/bookings:5.4.1
          <<: &python
            conda: [python=3.12, gunicorn, psycopg, redis-py]
            entrypoint: [python, -m]
            env: {PYTHONPATH: "/app:/common", PYTHONUNBUFFERED: "1", HOME: /tmp}
            user: "65534"
          files: {/app: src/laundry, /common/web.py: src/common/web.py}
        - name: localhost/laundry/washdb:17
          conda: [postgresql=17]
          files: {/usr/local/bin/start-washdb: src/washdb/start-washdb}
          entrypoint: [sh, /usr/local/bin/start-washdb]
          user: "65534"
        - name: localhost/laundry/nginx:1.22
          <<: &nginx
            debian: [nginx]
            files: {/etc/nginx/nginx.conf: src/common/nginx.conf}
            entrypoint: [nginx, -e, stderr]
            user: "65534"
    inject:
      - kubectl patch secret bookings-db -p '{"data":{"password":"c3Bpbi1jeWNsZS00MAo="}}'
      - kubectl rollout restart deploy/bookings
    fix:
      - kubectl patch secret bookings-db -p '{"stringData":{"password":"spin-cycle-40"}}'
      - kubectl rollout restart deploy/bookings
    culprits: [bookings-db, bookings]

  - name: laundry-config-key-renamed
    description: A key of a ConfigMap is renamed, and the pods that start next still ask for the old name
    <<: *laundry
    inject:
      - kubectl patch configmap bookings-settings -p '{"data":{"db-name":null,"database":"postgres"}}'
      - {fault: delete-workload-pods, name: bookings}
    fix:
      - kubectl patch configmap bookings-settings -p '{"data":{"db-name":"postgres"}}'
    culprits: [bookings-settings, bookings]

  - name: laundry-nginx-lacks-a-semicolon
    description: A new line in nginx's configuration has no semicolon
    <<: *laundry
    inject:
      - kubectl patch configmap edge-sites --patch-file extras/edge-sites.yaml
      - kubectl rollout restart deploy/edge
    fix:
      - >-
        kubectl patch configmap edge-sites -p '{"data":{"laundry.conf":"server { listen 8080;
        location = /healthz { return 200; }
        location /api/ { proxy_pass http://bookings/; client_max_body_size 8m; proxy_connect_timeout 2s; } }"}}'
      - kubectl rollout restart deploy/edge
    culprits: [edge-sites, edge]

  - name: laundry-service-link-takes-a-variable
    description: A new Service makes Kubernetes set LAUNDRY_PORT to a URL, where the app expects a number
    <<: *laundry
    inject:
      - kubectl apply -f extras/laundry-service.yaml
      - {fault: pause-execution, seconds: 2}
      - {fault: delete-workload-pods, name: bookings}
    fix:
      - kubectl patch deploy bookings -p '{"spec":{"template":{"spec":{"enableServiceLinks":false}}}}'
    culprits: [laundry, bookings]

  - name: laundry-root-made-read-only
    description: Hardening makes the root file system read-only, and gunicorn has no temporary folder
    <<: *laundry
    inject:
      - >-
        kubectl patch deploy bookings -p '{"spec":{"template":{"spec":{"containers":[{"name":"bookings",
        "securityContext":{"readOnlyRootFilesystem":true,"allowPrivilegeEscalation":false}}]}}}}'
    fix:
      - >-
        kubectl patch deploy bookings -p '{"spec":{"template":{"spec":{"volumes":[{"name":"tmp","emptyDir":{}}],
        "containers":[{"name":"bookings","volumeMounts":[{"name":"tmp","mountPath":"/tmp"}]}]}}}}'
    culprits: [bookings]

  - name: laundry-statefulset-stuck-after-undo
    description: A setting that PostgreSQL no longer knows is rolled back, but the StatefulSet keeps the crashing pod
    <<: *laundry
    inject:
      - >-
        kubectl patch statefulset washdb -p '{"spec":{"template":{"spec":{"containers":[{"name":"postgres",
        "args":["-c","shared_buffers=16MB","-c","max_connections=30","-c","wal_keep_segments=32"]}]}}}}'
      - {fault: pause-execution, seconds: 15}
      - kubectl rollout undo statefulset/washdb
    fix:
      - kubectl delete pod washdb-0
    culprits: [washdb, washdb-0]

  - name: laundry-database-starts-empty
    description: PGDATA moves to another folder of the volume, so PostgreSQL starts healthy and with no data
    <<: *laundry
    inject:
      - kubectl set env statefulset/washdb -c postgres PGDATA=/var/lib/postgresql/17/main
      - kubectl rollout status statefulset/washdb --timeout=90s
    fix:
      - kubectl rollout undo statefulset/washdb
    culprits: [washdb]

  - name: laundry-tag-never-pushed
    description: A release names an image that the build never pushed
    <<: *laundry
    inject:
      - >-
        kubectl set image deploy/bookings
        bookings=localhost/laundry/bookings:5.5.0 migrate=localhost/laundry/bookings:5.5.0
    fix:
      - kubectl rollout undo deploy/bookings
    culprits: [bookings]

  - name: laundry-port-renamed
    description: A container's port and its probes get a new name, and the Service still targets the old one
    <<: *laundry
    inject:
      - >-
        kubectl patch deploy bookings --type=json -p '[
        {"op":"replace","path":"/spec/template/spec/containers/0/ports/0/name","value":"http-api"},
        {"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/port","value":"http-api"},
        {"op":"replace","path":"/spec/template/spec/containers/0/livenessProbe/httpGet/port","value":"http-api"}]'
      - kubectl rollout status deploy/bookings --timeout=90s
    fix:
      - kubectl patch service bookings -p '{"spec":{"ports":[{"port":80,"targetPort":"http-api"}]}}'
    culprits: [bookings]

  - name: laundry-staging-settings-applied
    description: The settings for staging are applied to production, and name a database that is not there
    <<: *laundry
    inject:
      - kubectl apply -f extras/bookings-settings.yaml
      - kubectl rollout restart deploy/bookings
    fix:
      - kubectl patch configmap bookings-settings -p '{"data":{"db-host":"washdb"}}'
      - kubectl rollout restart deploy/bookings
    culprits: [bookings-settings, bookings]

  - name: regatta-writes-reach-the-replica
    description: The primary's Service loses a label from its selector, so half of the writes go to the replica
    <<: &regatta
      manifests: [apps/regatta.yaml]
      addons: [network-policy]
      history: helm
      requests: [POST svc://board:80/finishes, GET svc://board:80/standings, GET svc://board:80/certificate]
      images:
        - &regatta-image
          name: localhost/regatta/app:3.1.6
          <<: *python
          files: {/app: src/regatta, /common/web.py: src/common/web.py}
    rounds: 12
    inject:
      - kubectl patch service scores-primary -p '{"spec":{"selector":{"app.kubernetes.io/component":null}}}'
    fix:
      - kubectl patch service scores-primary -p '{"spec":{"selector":{"app.kubernetes.io/component":"primary"}}}'
    culprits: [scores-primary]

  - name: regatta-client-label-dropped
    description: A tidying of labels drops the one by which a NetworkPolicy admits Valkey's clients
    <<: *regatta
    inject:
      - >-
        kubectl patch deploy board -p
        '{"spec":{"template":{"metadata":{"labels":{"scores-client":null,"app.kubernetes.io/part-of":"regatta"}}}}}'
      - kubectl rollout status deploy/board --timeout=90s
    fix:
      - kubectl patch deploy board -p '{"spec":{"template":{"metadata":{"labels":{"scores-client":"true"}}}}}'
    culprits: [board, scores]

  - name: regatta-egress-policy-forgets-the-store
    description: A new egress policy allows DNS and HTTPS, and nothing else
    <<: *regatta
    inject:
      - kubectl apply -f extras/restrict-egress.yaml
    fix:
      - >-
        kubectl patch networkpolicy restrict-egress --type=json -p
        '[{"op":"add","path":"/spec/egress/-","value":{"ports":[{"port":6379}]}}]'
    culprits: [restrict-egress]

  - name: regatta-worker-left-stopped
    description: The worker was stopped for some maintenance, and nobody started it again
    <<: *regatta
    inject:
      - kubectl scale deploy/tally --replicas=0
    fix:
      - kubectl scale deploy/tally --replicas=1
    culprits: [tally]

  - name: regatta-rotation-misses-the-worker
    description: Valkey's password is rotated, and every workload but the worker is restarted
    <<: *regatta
    inject:
      - kubectl patch secret scores-auth -p '{"stringData":{"password":"windward-keeps-clear"}}'
      - {fault: restart-kubernetes-workload, name: scores-primary}
      - {fault: restart-kubernetes-workload, name: scores-replica}
      - {fault: restart-kubernetes-workload, name: board}
    fix:
      - kubectl rollout restart deploy/tally
    culprits: [tally, scores-auth]

  - name: regatta-maxmemory-has-no-unit
    description: Valkey's maxmemory is raised to 96, with no unit, so it refuses every write
    <<: *regatta
    inject:
      - kubectl patch configmap scores-conf --patch-file extras/scores-conf.yaml
      - {fault: restart-kubernetes-workload, name: scores-primary}
    fix:
      - >-
        kubectl patch configmap scores-conf -p
        '{"data":{"valkey.conf":"save \"\"\nmaxmemory 96mb\nmaxmemory-policy noeviction\nrepl-diskless-sync-delay 0\n"}}'
      - kubectl rollout restart deploy/scores-primary
    culprits: [scores-conf, scores-primary]

  - name: regatta-throttled
    description: A CPU limit is set from the average use, and the one costly route takes seconds
    <<: *regatta
    inject:
      - kubectl set resources deploy/board --limits=cpu=30m
      - kubectl rollout status deploy/board --timeout=120s
    fix:
      - kubectl set resources deploy/board --limits=cpu=1
    culprits: [board]

  - name: regatta-default-limit-too-small
    description: A new LimitRange gives the worker, which sets no limit, less memory than it needs to start
    <<: *regatta
    inject:
      - kubectl apply -f extras/container-defaults.yaml
      - {fault: pause-execution, seconds: 2}
      - {fault: delete-workload-pods, name: tally}
    fix:
      - kubectl set resources deploy/tally --requests=memory=32Mi --limits=memory=128Mi
    culprits: [container-defaults, tally]

  - name: regatta-node-pool-does-not-exist
    description: The replica is moved to a node pool that this cluster does not have
    <<: *regatta
    inject:
      - >-
        kubectl patch deploy scores-replica -p '{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":
        {"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":
        [{"key":"node-pool","operator":"In","values":["highmem"]}]}]}}}}}}}'
    fix:
      - kubectl rollout undo deploy/scores-replica
    culprits: [scores-replica]

  - name: regatta-release-cannot-read-old-data
    description: A release passes its probes, and fails on the entries that are already in the store
    <<: *regatta
    images:
      - *regatta-image
      - name: localhost/regatta/app:3.2.0
        <<: *python
        files: {/app: src/regatta, /app/rows.py: src/regatta-3.2/rows.py, /common/web.py: src/common/web.py}
    inject:
      - kubectl set image deploy/board board=localhost/regatta/app:3.2.0
      - kubectl rollout status deploy/board --timeout=90s
    fix:
      - kubectl rollout undo deploy/board
    culprits: [board]

  - name: museum-switched-to-the-idle-slot
    description: A blue-green switch points the Service at the slot that has no pods
    <<: &museum
      manifests: [apps/museum.yaml]
      requests: [GET svc://turnstile:80/tour]
      images:
        - name: localhost/museum/app:2026.11
          <<: *python
          files: {/app: src/museum, /common/web.py: src/common/web.py}
        - name: localhost/museum/nginx:1.22
          <<: *nginx
    inject:
      - kubectl patch service guide -p '{"spec":{"selector":{"slot":"green"}}}'
    fix:
      - kubectl patch service guide -p '{"spec":{"selector":{"slot":"blue"}}}'
    culprits: [guide, guide-green]

  - name: museum-role-loses-a-verb
    description: A review of privileges leaves a Role with `get`, and the app needs `list`
    <<: *museum
    inject:
      - kubectl patch role discovery --type=json -p '[{"op":"replace","path":"/rules/0/verbs","value":["get"]}]'
    fix:
      - kubectl patch role discovery --type=json -p '[{"op":"add","path":"/rules/0/verbs/-","value":"list"}]'
    culprits: [discovery]

  - name: museum-rollback-to-a-pruned-configmap
    description: A Deployment is rolled back to a revision whose generated ConfigMap has been pruned
    <<: *museum
    inject:
      - kubectl apply -f extras/passes-terms.yaml
      - >-
        kubectl patch deploy passes -p
        '{"spec":{"template":{"spec":{"volumes":[{"name":"terms","configMap":{"name":"passes-terms-b4g8t6d952"}}]}}}}'
      - kubectl rollout status deploy/passes --timeout=90s
      - kubectl delete configmap passes-terms-7c9hk2m4fd
      - kubectl rollout undo deploy/passes
    fix:
      - kubectl rollout undo deploy/passes
    culprits: [passes, passes-terms-7c9hk2m4fd]

  - name: museum-memory-limit-cut
    description: A saving cuts the memory limit below the size of the index
    <<: *museum
    inject:
      - kubectl set resources deploy/catalogue --limits=memory=64Mi
    fix:
      - kubectl set resources deploy/catalogue --limits=memory=192Mi
    culprits: [catalogue]

  - name: museum-liveness-kills-a-slow-start
    description: The startup probe is dropped, so the liveness probe kills the service before its index is built
    <<: *museum
    inject:
      - >-
        kubectl patch deploy catalogue -p '{"spec":{"template":{"spec":{"containers":[{"name":"catalogue",
        "startupProbe":null,"livenessProbe":{"failureThreshold":2}}]}}}}'
    fix:
      - kubectl rollout undo deploy/catalogue
    culprits: [catalogue]

  - name: museum-proxy-takes-internal-calls
    description: HTTP_PROXY is set with a NO_PROXY that covers names, and the app calls pods by their addresses
    <<: *museum
    inject:
      - kubectl apply -f extras/egress-proxy.yaml
      - kubectl set env deploy/guide-blue HTTP_PROXY=http://egress-proxy:3128 NO_PROXY=localhost,.svc,.cluster.local
      - kubectl rollout status deploy/guide-blue --timeout=90s
    fix:
      - kubectl set env deploy/guide-blue HTTP_PROXY- NO_PROXY-
    culprits: [guide-blue]

  - name: museum-listens-on-loopback
    description: New arguments leave out --bind, so gunicorn listens only on 127.0.0.1
    <<: *museum
    inject:
      - >-
        kubectl patch deploy passes -p '{"spec":{"template":{"spec":{"containers":[{"name":"passes",
        "args":["gunicorn","--threads=4","--keep-alive=30","passes:app"]}]}}}}'
    fix:
      - kubectl rollout undo deploy/passes
    culprits: [passes]

  - name: museum-quota-demands-cpu-limits
    description: A new quota counts CPU limits, so a pod that sets none cannot be replaced
    <<: *museum
    inject:
      - kubectl create quota team-budget --hard=limits.cpu=4,limits.memory=4Gi
      - {fault: pause-execution, seconds: 3}
      - {fault: delete-workload-pods, name: turnstile}
    fix:
      - kubectl set resources deploy/turnstile --limits=cpu=500m
    culprits: [team-budget, turnstile]

  - name: museum-maintenance-left-on
    description: Maintenance mode is switched on in a ConfigMap, and never switched off
    <<: *museum
    inject:
      - kubectl patch configmap guide-env -p '{"data":{"MAINTENANCE_MODE":"true"}}'
      - {fault: restart-kubernetes-workload, name: guide-blue}
    fix:
      - kubectl patch configmap guide-env -p '{"data":{"MAINTENANCE_MODE":"false"}}'
      - kubectl rollout restart deploy/guide-blue
    culprits: [guide-env, guide-blue]

  - name: museum-service-pruned
    description: A clean-up deletes the Service behind nginx's auth_request
    <<: *museum
    inject:
      - kubectl delete service passes
    fix:
      - kubectl expose deploy/passes --port=8000
      - kubectl rollout restart deploy/turnstile
    culprits: [passes]
