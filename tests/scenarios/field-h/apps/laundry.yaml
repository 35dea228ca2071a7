apiVersion: v1
kind: Secret
metadata:
  name: washdb-owner
stringData:
  username: launderer
  password: spin-cycle-40
---
apiVersion: v1
kind: Secret
metadata:
  name: bookings-db
stringData:
  username: launderer
  password: spin-cycle-40
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bookings-settings
data:
  db-host: washdb
  db-name: postgres
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: edge-sites
data:
  laundry.conf: |
    server {
      listen 8080;
      location = /healthz { return 200; }
      location /api/ {
        proxy_pass http://bookings/;
        proxy_connect_timeout 2s;
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: washdb
spec:
  selector:
    app: washdb
  ports:
  - name: postgres
    port: 5432
    targetPort: postgres
---
apiVersion: v1
kind: Service
metadata:
  name: bookings
spec:
  selector:
    app: bookings
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  selector:
    app: edge
  ports:
  - name: http
    port: 80
    targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: washdb
  labels:
    app: washdb
spec:
  replicas: 1
  serviceName: washdb
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
  selector:
    matchLabels:
      app: washdb
  template:
    metadata:
      labels:
        app: washdb
    spec:
      terminationGracePeriodSeconds: 2
      initContainers:
      - name: permissions
        image: busybox:1.36
        command:
        - chown
        - 65534:65534
        - /var/lib/postgresql
        volumeMounts:
        - name: data
          mountPath: /var/lib/postgresql
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 64Mi
      containers:
      - name: postgres
        image: localhost/laundry/washdb:17
        args:
        - -c
        - shared_buffers=16MB
        - -c
        - max_connections=30
        ports:
        - name: postgres
          containerPort: 5432
        env:
        - name: PGDATA
          value: /var/lib/postgresql/data
        - name: POSTGRES_USER
          valueFrom:
            secretKeyRef:
              name: washdb-owner
              key: username
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef:
              name: washdb-owner
              key: password
        volumeMounts:
        - name: data
          mountPath: /var/lib/postgresql
        readinessProbe:
          tcpSocket:
            port: postgres
          periodSeconds: 2
          timeoutSeconds: 3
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
  name: bookings
  labels:
    app: bookings
spec:
  replicas: 2
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: bookings
  template:
    metadata:
      labels:
        app: bookings
    spec:
      terminationGracePeriodSeconds: 2
      initContainers:
      - name: migrate
        image: localhost/laundry/bookings:5.4.1
        args:
        - bookings
        env:
        - name: DB_HOST
          valueFrom:
            configMapKeyRef:
              name: bookings-settings
              key: db-host
        - name: DB_NAME
          valueFrom:
            configMapKeyRef:
              name: bookings-settings
              key: db-name
        - name: DB_USER
          valueFrom:
            secretKeyRef:
              name: bookings-db
              key: username
        - name: DB_PASSWORD
          valueFrom:
            secretKeyRef:
              name: bookings-db
              key: password
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
      containers:
      - name: bookings
        image: localhost/laundry/bookings:5.4.1
        args:
        - gunicorn
        - --config=python:serving
        - bookings:app
        ports:
        - name: http
          containerPort: 8000
        env:
        - name: DB_HOST
          valueFrom:
            configMapKeyRef:
              name: bookings-settings
              key: db-host
        - name: DB_NAME
          valueFrom:
            configMapKeyRef:
              name: bookings-settings
              key: db-name
        - name: DB_USER
          valueFrom:
            secretKeyRef:
              name: bookings-db
              key: username
        - name: DB_PASSWORD
          valueFrom:
            secretKeyRef:
              name: bookings-db
              key: password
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
          periodSeconds: 10
          timeoutSeconds: 3
          initialDelaySeconds: 20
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
  name: edge
  labels:
    app: edge
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app: edge
  template:
    metadata:
      labels:
        app: edge
    spec:
      terminationGracePeriodSeconds: 2
      volumes:
      - name: sites
        configMap:
          name: edge-sites
      containers:
      - name: nginx
        image: localhost/laundry/nginx:1.22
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
