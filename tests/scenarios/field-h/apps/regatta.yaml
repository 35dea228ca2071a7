apiVersion: v1
kind: Secret
metadata:
  name: scores-auth
stringData:
  password: port-tack-gives-way
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scores-conf
data:
  valkey.conf: |
    save ""
    maxmemory 48mb
    maxmemory-policy noeviction
    repl-diskless-sync-delay 0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: regatta-env
data:
  SCORES_PRIMARY: scores-primary
  SCORES_REPLICA: scores-replica
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny-ingress
spec:
  podSelector: {}
  policyTypes:
  - Ingress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: board
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: board
  ingress:
  - ports:
    - port: 8000
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scores
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: scores
  ingress:
  - from:
    - podSelector:
        matchLabels:
          scores-client: 'true'
    ports:
    - port: 6379
---
apiVersion: v1
kind: Service
metadata:
  name: scores-primary
spec:
  selector:
    app.kubernetes.io/name: scores
    app.kubernetes.io/component: primary
  ports:
  - name: valkey
    port: 6379
    targetPort: valkey
---
apiVersion: v1
kind: Service
metadata:
  name: scores-replica
spec:
  selector:
    app.kubernetes.io/name: scores
    app.kubernetes.io/component: replica
  ports:
  - name: valkey
    port: 6379
    targetPort: valkey
---
apiVersion: v1
kind: Service
metadata:
  name: board
spec:
  selector:
    app.kubernetes.io/name: board
  ports:
  - name: http
    port: 80
    targetPort: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scores-primary
  labels:
    app.kubernetes.io/name: scores
    app.kubernetes.io/component: primary
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: scores
      app.kubernetes.io/component: primary
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scores
        app.kubernetes.io/component: primary
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: conf
        configMap:
          name: scores-conf
      containers:
      - name: valkey
        image: valkey/valkey:9.1
        command:
        - valkey-server
        args:
        - /etc/valkey/valkey.conf
        - --requirepass
        - $(SCORES_PASSWORD)
        env:
        - name: SCORES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: scores-auth
              key: password
        ports:
        - name: valkey
          containerPort: 6379
        volumeMounts:
        - name: conf
          mountPath: /etc/valkey
        readinessProbe:
          tcpSocket:
            port: valkey
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scores-replica
  labels:
    app.kubernetes.io/name: scores
    app.kubernetes.io/component: replica
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: scores
      app.kubernetes.io/component: replica
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scores
        app.kubernetes.io/component: replica
        scores-client: 'true'
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: conf
        configMap:
          name: scores-conf
      containers:
      - name: valkey
        image: valkey/valkey:9.1
        command:
        - valkey-server
        args:
        - /etc/valkey/valkey.conf
        - --requirepass
        - $(SCORES_PASSWORD)
        - --replicaof
        - scores-primary
        - '6379'
        - --primaryauth
        - $(SCORES_PASSWORD)
        env:
        - name: SCORES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: scores-auth
              key: password
        ports:
        - name: valkey
          containerPort: 6379
        volumeMounts:
        - name: conf
          mountPath: /etc/valkey
        readinessProbe:
          tcpSocket:
            port: valkey
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tally
  labels:
    app.kubernetes.io/name: tally
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: tally
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tally
        scores-client: 'true'
    spec:
      terminationGracePeriodSeconds: 2
      containers:
      - name: tally
        image: localhost/regatta/app:3.1.6
        args:
        - tally
        envFrom:
        - configMapRef:
            name: regatta-env
        env:
        - name: SCORES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: scores-auth
              key: password
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: board
  labels:
    app.kubernetes.io/name: board
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: board
  template:
    metadata:
      labels:
        app.kubernetes.io/name: board
        scores-client: 'true'
    spec:
      terminationGracePeriodSeconds: 2
      containers:
      - name: board
        image: localhost/regatta/app:3.1.6
        args:
        - gunicorn
        - --bind=:8000
        - --threads=4
        - board:app
        ports:
        - name: http
          containerPort: 8000
        envFrom:
        - configMapRef:
            name: regatta-env
        env:
        - name: SCORES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: scores-auth
              key: password
        readinessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
