apiVersion: v1
kind: Secret
metadata:
  name: broker-login
stringData:
  password: good-dog-7
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: broker-conf
data:
  valkey.conf: |
    bind 0.0.0.0
    dir /tmp
    save ""
    maxmemory 64mb
    maxmemory-policy noeviction
---
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
spec:
  limits:
  - type: Container
    default:
      memory: 256Mi
    defaultRequest:
      cpu: 10m
      memory: 24Mi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: broker-clients
spec:
  podSelector:
    matchLabels:
      app: broker
  ingress:
  - from:
    - podSelector:
        matchLabels:
          broker-client: 'true'
    ports:
    - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: broker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: broker
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app: broker
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: broker
        image: localhost/field-j/valkey:9.1
        command:
        - valkey-server
        - /etc/valkey/valkey.conf
        - --requirepass
        - $(VALKEYCLI_AUTH)
        env:
        - name: VALKEYCLI_AUTH
          valueFrom:
            secretKeyRef:
              name: broker-login
              key: password
        ports:
        - containerPort: 6379
        readinessProbe:
          tcpSocket:
            port: 6379
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: conf
          mountPath: /etc/valkey
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: conf
        configMap:
          name: broker-conf
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  selector:
    app: broker
  ports:
  - port: 6379
    targetPort: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: desk
spec:
  replicas: 1
  selector:
    matchLabels:
      app: desk
  template:
    metadata:
      labels:
        app: desk
        broker-client: 'true'
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: desk
        image: localhost/kennel/app:1.0
        command:
        - gunicorn
        - --chdir=/app
        - --bind=0.0.0.0:8000
        - --threads=8
        - --graceful-timeout=5
        - --access-logfile=-
        - desk:app
        env:
        - name: BROKER_HOST
          value: broker
        - name: BROKER_PASSWORD
          valueFrom:
            secretKeyRef:
              name: broker-login
              key: password
        ports:
        - containerPort: 8000
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8000
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: desk
spec:
  selector:
    app: desk
  ports:
  - port: 8000
    targetPort: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pricer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pricer
  template:
    metadata:
      labels:
        app: pricer
        broker-client: 'true'
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: pricer
        image: localhost/kennel/app:1.0
        command:
        - python
        - /app/pricer.py
        env:
        - name: BROKER_HOST
          value: broker
        - name: BROKER_PASSWORD
          valueFrom:
            secretKeyRef:
              name: broker-login
              key: password
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pricer-trial
spec:
  replicas: 0
  selector:
    matchLabels:
      app: pricer-trial
  template:
    metadata:
      labels:
        app: pricer-trial
        broker-client: 'true'
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: pricer-trial
        image: localhost/kennel/app:1.0
        command:
        - python
        - /app/pricer.py
        env:
        - name: BROKER_HOST
          value: broker
        - name: BROKER_PASSWORD
          valueFrom:
            secretKeyRef:
              name: broker-login
              key: password
        - name: REPLY_PREFIX
          value: trial
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir: {}
