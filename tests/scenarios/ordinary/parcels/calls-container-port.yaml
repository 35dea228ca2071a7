apiVersion: apps/v1
kind: Deployment
metadata: {name: track-api}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: track-api}}
  template:
    metadata: {labels: {app.kubernetes.io/name: track-api, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: python:3.12-slim
          command: [python, /src/track.py]
          env: [{name: ETA_HOST, value: eta}, {name: ETA_PORT, value: "9200"}]
          ports: [{name: web, containerPort: 9100}]
          readinessProbe: {httpGet: {path: /ping, port: web}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: src, mountPath: /src}, {name: logs, mountPath: /var/log/track}]
        - name: log-tail
          image: busybox:1.36
          command: [sh, -c, touch /logs/access.log && exec tail -f /logs/access.log]
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 32Mi}}
          volumeMounts: [{name: logs, mountPath: /logs}]
      volumes: [{name: src, configMap: {name: parcels-src}}, {name: logs, emptyDir: {}}]
