apiVersion: v1
kind: ServiceAccount
metadata:
  name: guide
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: discovery
rules:
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: guide-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: discovery
subjects:
- kind: ServiceAccount
  name: guide
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: guide-env
data:
  CATALOGUE_SERVICE: catalogue
  MAINTENANCE_MODE: 'false'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: passes-terms-7c9hk2m4fd
data:
  terms.json: |
    {"visit_minutes": 120}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: turnstile-sites
data:
  museum.conf: |
    server {
      listen 8080;
      proxy_connect_timeout 2s;
      location = /healthz { return 200; }
      location = /_pass {
        internal;
        proxy_pass http://passes:8000/check;
      }
      location / {
        auth_request /_pass;
        proxy_pass http://guide:8000;
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue
spec:
  clusterIP: None
  selector:
    service: catalogue
  ports:
  - name: http
    port: 8000
    targetPort: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: passes
spec:
  selector:
    service: passes
  ports:
  - name: http
    port: 8000
    targetPort: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: guide
spec:
  selector:
    service: guide
    slot: blue
  ports:
  - name: http
    port: 8000
    targetPort: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: turnstile
spec:
  selector:
    service: turnstile
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue
  labels:
    service: catalogue
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      service: catalogue
  template:
    metadata:
      labels:
        service: catalogue
    spec:
      terminationGracePeriodSeconds: 2
      containers:
      - name: catalogue
        image: localhost/museum/app:2026.11
        args:
        - gunicorn
        - --bind=:8000
        - --preload
        - --threads=4
        - catalogue:app
        ports:
        - name: http
          containerPort: 8000
        startupProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 3
          failureThreshold: 45
        readinessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 3
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 3
          failureThreshold: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 192Mi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: passes
  labels:
    service: passes
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      service: passes
  template:
    metadata:
      labels:
        service: passes
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: terms
        configMap:
          name: passes-terms-7c9hk2m4fd
      containers:
      - name: passes
        image: localhost/museum/app:2026.11
        args:
        - gunicorn
        - --bind=:8000
        - --threads=2
        - passes:app
        ports:
        - name: http
          containerPort: 8000
        volumeMounts:
        - name: terms
          mountPath: /etc/passes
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: guide-blue
  labels:
    service: guide
    slot: blue
spec:
  replicas: 1
  selector:
    matchLabels:
      service: guide
      slot: blue
  template:
    metadata:
      labels:
        service: guide
        slot: blue
    spec:
      terminationGracePeriodSeconds: 2
      serviceAccountName: guide
      containers:
      - name: guide
        image: localhost/museum/app:2026.11
        args:
        - gunicorn
        - --bind=:8000
        - --threads=4
        - guide:app
        ports:
        - name: http
          containerPort: 8000
        envFrom:
        - configMapRef:
            name: guide-env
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: guide-green
  labels:
    service: guide
    slot: green
spec:
  replicas: 0
  selector:
    matchLabels:
      service: guide
      slot: green
  template:
    metadata:
      labels:
        service: guide
        slot: green
    spec:
      terminationGracePeriodSeconds: 2
      serviceAccountName: guide
      containers:
      - name: guide
        image: localhost/museum/app:2026.11
        args:
        - gunicorn
        - --bind=:8000
        - --threads=4
        - guide:app
        ports:
        - name: http
          containerPort: 8000
        envFrom:
        - configMapRef:
            name: guide-env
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnstile
  labels:
    service: turnstile
spec:
  replicas: 1
  selector:
    matchLabels:
      service: turnstile
  template:
    metadata:
      labels:
        service: turnstile
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: sites
        configMap:
          name: turnstile-sites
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
            memory: 64Mi
