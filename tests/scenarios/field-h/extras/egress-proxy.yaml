apiVersion: v1
kind: ConfigMap
metadata:
  name: egress-proxy
data:
  proxy.conf: |
    server {
      listen 8080;
      return 403 "This destination is not on the allow list.\n";
    }
---
apiVersion: v1
kind: Service
metadata:
  name: egress-proxy
spec:
  selector:
    service: egress-proxy
  ports:
  - name: http
    port: 3128
    targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: egress-proxy
  labels:
    service: egress-proxy
spec:
  replicas: 1
  selector:
    matchLabels:
      service: egress-proxy
  template:
    metadata:
      labels:
        service: egress-proxy
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: sites
        configMap:
          name: egress-proxy
      containers:
      - name: nginx
        image: localhost/museum/nginx:1.22
        ports:
        - name: http
          containerPort: 8080
        volumeMounts:
        - name: sites
          mountPath: /etc/nginx/sites
        readinessProbe:
          tcpSocket:
            port: http
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 64Mi
