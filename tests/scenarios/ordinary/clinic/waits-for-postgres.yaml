apiVersion: apps/v1
kind: Deployment
metadata: {name: bookings, labels: {app: bookings}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: bookings}}
  template:
    metadata: {labels: {app: bookings, tier: api}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: wait-for-db
          image: busybox:1.36
          command: [sh, -c, 'until echo | timeout 2 nc postgres 5432; do echo "waiting for the database"; sleep 1; done']
      containers:
        - name: bookings
          image: python:3.12-slim
          command: [python, /app/bookings.py]
          env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: patientdb-login, key: password}}}]
          ports: [{containerPort: 5050}]
          readinessProbe: {httpGet: {path: /status, port: 5050}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: app, mountPath: /app}, {name: ini, mountPath: /etc/bookings}]
      volumes: [{name: app, configMap: {name: clinic-programs}}, {name: ini, configMap: {name: bookings-ini}}]
