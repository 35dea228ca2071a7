version: 1
manifests: [app.yaml]
requests: ["svc://track-api:8080/track"]
scenarios:
  - name: service-deleted
    description: A clean-up deletes a Service that is in use, and then a worker has an innocent deploy
    culprits: [eta]
    inject:
      - kubectl delete svc/eta
      - kubectl set env deploy/notifier BATCH_SIZE=50
      - kubectl rollout status deploy/notifier --timeout=90s

  - name: node-pool-missing
    description: The StatefulSet is pinned to a node pool that this cluster does not have
    culprits: [scanlog]
    inject:
      - >-
        kubectl patch sts/scanlog -p '{"spec": {"template": {"spec": {"nodeSelector": {"pool": "storage"}}}}}'

  - name: unit-in-a-number
    description: A number in a ConfigMap is given a unit, and the program crashes at the next innocent deploy
    culprits: [eta-settings, eta]
    inject:
      - >-
        kubectl patch cm/eta-settings -p '{"data": {"VAN_SPEED_KMH": "50km/h"}}'
      - kubectl set image deploy/eta eta=python:3.12

  - name: sidecar-needs-bash
    description: The sidecar's command is changed to a shell that its image lacks, and an innocent change follows
    culprits: [track-api]
    inject:
      - >-
        kubectl patch deploy/track-api --type=json
        -p '[{"op":"replace","path":"/spec/template/spec/containers/1/command/0","value":"/usr/local/bin/bash"}]'
      - kubectl set env deploy/track-api -c api REGION=north

  - name: quota-blocks-restart
    description: A new quota allows less memory than the app uses, so a restarted pod is not replaced
    culprits: [team-budget, eta]
    inject:
      - kubectl create quota team-budget --hard=limits.memory=256Mi
      - {fault: pause-execution, seconds: 3}
      - kubectl rollout restart deploy/eta

  - name: config-map-misnamed
    description: A Deployment is made anew and takes its variables from a ConfigMap under a name that it never had
    culprits: [eta]
    inject:
      - kubectl delete deploy/eta --cascade=foreground
      - kubectl create -f misnamed-settings.yaml

  - name: caller-uses-container-port
    description: A Deployment is made anew and calls a Service on the container's port and not the Service's
    culprits: [track-api]
    inject:
      - kubectl delete deploy/track-api --cascade=foreground
      - kubectl create -f calls-container-port.yaml
      - kubectl rollout status deploy/track-api --timeout=90s

  - name: store-scaled-down-and-bad-liveness
    description: The store is left at zero replicas, and its caller gets a liveness probe on a path that it does not serve
    culprits: [scanlog, eta]
    inject:
      - kubectl scale sts/scanlog --replicas=0
      - >-
        kubectl patch deploy/eta -p '{"spec": {"template": {"spec": {"containers": [{"name": "eta", "livenessProbe":
        {"httpGet": {"path": "/healthz", "port": "web"}, "initialDelaySeconds": 3, "periodSeconds": 2}}]}}}}'
      - {fault: pause-execution, seconds: 15}
