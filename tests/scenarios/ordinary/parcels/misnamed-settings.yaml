apiVersion: apps/v1
kind: Deployment
metadata: {name: eta}
spec:
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: eta}}
  template:
    metadata: {labels: {app.kubernetes.io/name: eta, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: eta
          image: python:3.12-slim
          command: [python, /src/eta.py]
          envFrom: [{configMapRef: {name: eta-config}}]
          env: [{name: SCANLOG_TOKEN, valueFrom: {secretKeyRef: {name: scanlog-token, key: token}}}]
          ports: [{name: web, containerPort: 9200}]
          readinessProbe: {httpGet: {path: /ping, port: web}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: src, mountPath: /src}]
      volumes: [{name: src, configMap: {name: parcels-src}}]
