apiVersion: v1
kind: ConfigMap
metadata:
  name: web-conf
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
          proxy_pass http://api:8000;
          proxy_connect_timeout 3s;
        }
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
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
          name: web-conf
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
  - port: 8080
    targetPort: 8080
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: api-env
data:
  PGHOST: db
  PGUSER: mill
  PGDATABASE: postgres
  CSP: default-src 'self'
---
apiVersion: v1
kind: Secret
metadata:
  name: db-login
stringData:
  PGPASSWORD: quarter-sawn
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 1
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
    spec:
      containers:
      - name: api
        image: localhost/sawmill/api:1.0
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
        - api:app
        envFrom:
        - configMapRef:
            name: api-env
        - secretRef:
            name: db-login
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector:
    app: api
  ports:
  - port: 8000
    targetPort: 8000
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: db-data
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-conf
data:
  pg_hba.conf: |
    local all all trust
    host all all all scram-sha-256
  start.sh: |
    set -e
    if [ ! -e "$PGDATA/PG_VERSION" ]; then
      initdb -U postgres --no-sync --locale=C -E UTF8
      sed "s/@PASSWORD@/$PGPASSWORD/" /conf/schema.sql | postgres --single -F postgres >/dev/null
    fi
    exec postgres -h '*' -k /tmp -c hba_file=/conf/pg_hba.conf -c max_connections=20 -c shared_buffers=16MB
  schema.sql: |
    CREATE ROLE mill LOGIN PASSWORD '@PASSWORD@';
    CREATE TABLE stock (species text PRIMARY KEY, length_mm int, batch uuid DEFAULT gen_random_uuid());
    INSERT INTO stock VALUES ('oak', 2400), ('larch', 3600);
    CREATE TABLE orders (id serial PRIMARY KEY, species text);
    INSERT INTO orders (species) SELECT 'larch' FROM generate_series(1, 20000);
    GRANT ALL ON stock, orders, orders_id_seq TO mill;
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 1
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
      - name: db
        image: localhost/sawmill/postgres:17
        command:
        - sh
        - /conf/start.sh
        env:
        - name: PGDATA
          value: /data/pg
        - name: PGHOST
          value: /tmp
        lifecycle:
          preStop:
            exec:
              command:
              - pg_ctl
              - stop
              - -m
              - fast
        envFrom:
        - secretRef:
            name: db-login
        readinessProbe:
          exec:
            command:
            - pg_isready
            - -U
            - postgres
        volumeMounts:
        - name: conf
          mountPath: /conf
        - name: data
          mountPath: /data
      securityContext:
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
      volumes:
      - name: conf
        configMap:
          name: db-conf
      - name: data
        persistentVolumeClaim:
          claimName: db-data
  serviceName: db
---
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  selector:
    app: db
  ports:
  - port: 5432
    targetPort: 5432
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
spec:
  replicas: 0
  selector:
    matchLabels:
      app: reports
  template:
    metadata:
      labels:
        app: reports
    spec:
      containers:
      - name: reports
        image: localhost/sawmill/postgres:17
        command:
        - sh
        - -c
        - trap exit TERM; for i in $(seq "$POOL_SIZE"); do (while :; do sleep 86400 | psql; sleep 1; done) & done; wait
        env:
        - name: POOL_SIZE
          value: '6'
        - name: PGAPPNAME
          value: reports
        envFrom:
        - configMapRef:
            name: api-env
        - secretRef:
            name: db-login
