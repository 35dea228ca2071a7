version: 1
manifests: [library.yaml]
requests: ["svc://front-desk:80/", "svc://loan-ledger:80/", "svc://shelf-scanner:80/alive", "svc://roster:80/"]
recheck: 5s
scenarios:
  - name: stuck-ordered-rollout
    description: A StatefulSet names a key that its Secret lacks, and its broken pod blocks any later revision
    culprits: [loan-ledger]
    inject:
      - >-
        kubectl patch sts/loan-ledger -p '{"spec": {"template": {"spec": {"containers": [{"name": "ledgerd",
        "env": [{"name": "SIGNING_KEY", "valueFrom": {"secretKeyRef": {"key": "hmac"}}}]}]}}}}'

  - name: role-lost-a-verb
    description: A Role was tightened too far
    culprits: [read-branches, roster]
    inject:
      - kubectl patch role/read-branches --type=json -p '[{"op":"replace","path":"/rules/0/verbs","value":["get"]}]'

  - name: paused-mid-rollout
    description: Somebody saw a bad release and paused it
    culprits: [front-desk]
    inject:
      - kubectl set image deploy/front-desk web=busybox:1.63
      - {fault: pause-execution, seconds: 5}
      - kubectl rollout pause deploy/front-desk

  - name: buried-non-root
    description: runAsNonRoot on an image that runs as root, under six innocent revisions
    culprits: [front-desk]
    inject:
      - kubectl patch deploy/front-desk -p '{"spec":{"template":{"spec":{"securityContext":{"runAsNonRoot":true}}}}}'
      - kubectl set env deploy/front-desk LOG_LEVEL=debug
      - kubectl rollout restart deploy/front-desk
      - kubectl set resources deploy/front-desk --limits=memory=64Mi
      - kubectl set env deploy/front-desk TZ=UTC
      - kubectl set env deploy/front-desk LOG_LEVEL=trace
      - kubectl set env deploy/front-desk THEME=dark

  - name: native-sidecar-never-starts
    description: A new native sidecar's startup probe is on the wrong port, so the app never starts
    culprits: [front-desk]
    inject:
      - >-
        kubectl patch deploy/front-desk -p '{"spec": {"template": {"spec": {"initContainers": [{"name": "stats",
        "image": "busybox:1.36", "restartPolicy": "Always", "command": ["httpd", "-f", "-p", "9102"],
        "ports": [{"containerPort": 9102}],
        "startupProbe": {"tcpSocket": {"port": 9120}, "periodSeconds": 2, "failureThreshold": 30}}]}}}}'

  - name: host-port-blocks-surge
    description: With a host port and no pod to spare, the new pod waits for the old one for ever
    culprits: [roster]
    inject:
      - >-
        kubectl patch deploy/roster -p '{"spec": {"template": {"spec": {"containers": [{"name": "roster",
        "ports": [{"containerPort": 7340, "hostPort": 27340}]}]}}}}'
      - kubectl rollout status deploy/roster --timeout=60s
      - kubectl rollout restart deploy/roster

  - name: renamed-key
    description: A ConfigMap's key was renamed, which shows only when the pod is replaced
    culprits: [desk-site, front-desk]
    inject:
      - kubectl patch cm/desk-site --type=json -p '[{"op":"move","from":"/data/branch.name","path":"/data/BRANCH_NAME"}]'
      - {fault: delete-workload-pods, name: front-desk}

  - name: limit-range-default
    description: A new LimitRange gives a container with no limit too little memory
    culprits: [house-defaults, roster]
    inject:
      - kubectl patch deploy/roster --type=json -p '[{"op":"remove","path":"/spec/template/spec/containers/0/resources"}]'
      - kubectl rollout status deploy/roster --timeout=60s
      - kubectl apply -f house-defaults.yaml
      - {fault: delete-workload-pods, name: roster}

  - name: two-at-once
    description: A DaemonSet's liveness path is wrong, and a hardened Deployment cannot write, each among innocent fields
    culprits: [shelf-scanner, front-desk]
    inject:
      - >-
        kubectl patch ds/shelf-scanner -p '{"spec": {"template": {"spec": {"containers": [{"name": "scanner",
        "env": [{"name": "ZONE", "value": "a"}], "livenessProbe": {"httpGet": {"path": "/livez"}}}]}}}}'
      - >-
        kubectl patch deploy/front-desk -p '{"spec": {"template": {"spec": {"containers": [{"name": "web",
        "env": [{"name": "TZ", "value": "UTC"}], "resources": {"limits": {"memory": "64Mi"}},
        "securityContext": {"readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false}}]}}}}'

  - name: binding-deleted
    description: A clean-up removed the RoleBinding
    culprits: [roster-reads-branches, roster-reader, roster]
    inject:
      - kubectl delete rolebinding/roster-reads-branches

  # The rest never worked: no manifest was kept, and no earlier revision is left.
  - name: never-healthy-sub-path
    description: A mistyped subPath mounts an empty folder in place of the file
    history: none
    culprits: [front-desk]
    inject:
      - >-
        kubectl patch deploy/front-desk --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/0/volumeMounts/0/subPath","value":"http.conf"}]'
      - kubectl delete rs -l part=front-desk

  - name: never-healthy-read-only
    description: A read-only root, and no volume where the app writes
    history: none
    culprits: [front-desk]
    inject:
      - >-
        kubectl patch deploy/front-desk -p '{"spec": {"template": {"spec": {"containers": [{"name": "web",
        "securityContext": {"readOnlyRootFilesystem": true}}]}}}}'
      - kubectl delete rs -l part=front-desk

  - name: never-healthy-account
    description: A mistyped ServiceAccount
    history: none
    culprits: [roster]
    inject:
      - kubectl set serviceaccount deploy/roster roster-readers
      - kubectl delete rs -l part=roster

  - name: never-healthy-impatient-liveness
    description: A liveness probe kills a StatefulSet's pod before it has started
    history: none
    culprits: [loan-ledger]
    inject:
      - >-
        kubectl patch sts/loan-ledger -p '{"spec": {"template": {"spec": {"containers": [{"name": "ledgerd",
        "livenessProbe": {"tcpSocket": {"port": "ledger"}, "periodSeconds": 1, "failureThreshold": 1}}]}}}}'
      - {fault: pause-execution, seconds: 5}
      - kubectl delete controllerrevisions -l part=loan-ledger
