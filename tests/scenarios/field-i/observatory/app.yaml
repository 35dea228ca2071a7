apiVersion: v1
kind: ConfigMap
metadata:
  name: portal-conf
data:
  nginx.conf: |
    daemon off;
    user nobody root;
    pid /tmp/nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log /dev/stdout;
      client_body_temp_path /tmp/client_body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      server {
        listen 8080;
        location = /healthz { return 200; }
        location / {
          proxy_pass http://planner:8000;
          proxy_connect_timeout 3s;
        }
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portal
spec:
  replicas: 1
  selector:
    matchLabels:
      app: portal
  template:
    metadata:
      labels:
        app: portal
    spec:
      containers:
      - name: portal
        image: localhost/field-i/nginx:1
        command:
        - /usr/sbin/nginx
        - -e
        - stderr
        - -c
        - /conf/nginx.conf
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
        volumeMounts:
        - name: conf
          mountPath: /conf
      volumes:
      - name: conf
        configMap:
          name: portal-conf
---
apiVersion: v1
kind: Service
metadata:
  name: portal
spec:
  selector:
    app: portal
  ports:
  - port: 8080
    targetPort: 8080
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: planner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-targets
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: planner
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: read-targets
subjects:
- kind: ServiceAccount
  name: planner
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: targets
data:
  targets.json: '["vega", "deneb"]'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
data:
  latitude: '28.76'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: planner-env
data:
  EPHEMERIS_URL: http://ephemeris:8000/altitudes
---
apiVersion: v1
kind: Secret
metadata:
  name: ephemeris-token
stringData:
  API_TOKEN: first-light
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: planner
spec:
  replicas: 1
  selector:
    matchLabels:
      app: planner
  template:
    metadata:
      labels:
        app: planner
    spec:
      containers:
      - name: planner
        image: localhost/observatory/sky:1.0
        command:
        - gunicorn
        - --chdir
        - /app
        - -b
        - :8000
        - --threads
        - '4'
        - --access-logfile
        - '-'
        - sky:planner
        envFrom:
        - configMapRef:
            name: planner-env
        - secretRef:
            name: ephemeris-token
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8000
      serviceAccountName: planner
---
apiVersion: v1
kind: Service
metadata:
  name: planner
spec:
  selector:
    app: planner
  ports:
  - port: 8000
    targetPort: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ephemeris
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ephemeris
  template:
    metadata:
      labels:
        app: ephemeris
    spec:
      containers:
      - name: ephemeris
        image: localhost/observatory/sky:1.0
        command:
        - gunicorn
        - --chdir
        - /app
        - -b
        - :8000
        - --threads
        - '4'
        - --access-logfile
        - '-'
        - sky:ephemeris
        env:
        - name: LATITUDE
          valueFrom:
            configMapKeyRef:
              name: site
              key: latitude
        envFrom:
        - secretRef:
            name: ephemeris-token
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8000
        volumeMounts:
        - name: cache
          mountPath: /cache
      volumes:
      - name: cache
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: ephemeris
spec:
  selector:
    app: ephemeris
  ports:
  - port: 8000
    targetPort: 8000
