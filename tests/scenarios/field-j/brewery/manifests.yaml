apiVersion: v1
kind: Secret
metadata:
  name: db-login
stringData:
  password: mash-tun-41
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: postgres-conf
data:
  start.sh: |
    set -e
    if [ ! -s "$PGDATA/PG_VERSION" ]; then
      initdb --no-sync --username=postgres --auth=trust --locale=C --encoding=UTF8
      postgres --single -F postgres >/dev/null <<SQL
    CREATE ROLE brewer LOGIN PASSWORD '$APP_PASSWORD'
    GRANT ALL ON SCHEMA public TO brewer
    SET ROLE brewer
    CREATE TABLE batches (id int PRIMARY KEY, style text)
    CREATE TABLE readings (batch int REFERENCES batches, celsius real)
    INSERT INTO batches VALUES (1, 'stout'), (2, 'saison')
    SQL
    fi
    exec postgres -c config_file=/etc/pg/postgresql.conf
  postgresql.conf: |
    listen_addresses = '*'
    unix_socket_directories = '/tmp'
    hba_file = '/etc/pg/pg_hba.conf'
    max_connections = 30
    shared_buffers = 16MB
    dynamic_shared_memory_type = mmap
    log_lock_waits = on
    log_line_prefix = '%m [%p] %q%u@%d %a %h '
  pg_hba.conf: |
    local all all trust
    host all all all scram-sha-256
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: postgres-data
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
spec:
  replicas: 1
  selector:
    matchLabels:
      app: postgres
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app: postgres
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: postgres
        image: localhost/field-j/postgres:17
        command:
        - sh
        - /etc/pg/start.sh
        env:
        - name: PGDATA
          value: /data/pg
        - name: APP_PASSWORD
          valueFrom:
            secretKeyRef:
              name: db-login
              key: password
        ports:
        - containerPort: 5432
        readinessProbe:
          exec:
            command:
            - pg_isready
            - -h
            - /tmp
            - -U
            - postgres
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: conf
          mountPath: /etc/pg
        - name: data
          mountPath: /data
        - name: tmp
          mountPath: /tmp
        lifecycle:
          preStop:
            exec:
              command:
              - pg_ctl
              - stop
              - -m
              - fast
              - -W
      volumes:
      - name: conf
        configMap:
          name: postgres-conf
      - name: data
        persistentVolumeClaim:
          claimName: postgres-data
      - name: tmp
        emptyDir: {}
      initContainers:
      - name: own-volume
        image: docker.io/library/busybox:1.36
        command:
        - chown
        - 999:999
        - /data
        securityContext:
          runAsUser: 0
        volumeMounts:
        - name: data
          mountPath: /data
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector:
    app: postgres
  ports:
  - port: 5432
    targetPort: 5432
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cellar
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cellar
  template:
    metadata:
      labels:
        app: cellar
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: cellar
        image: localhost/brewery/app:1.0
        command:
        - gunicorn
        - --chdir=/app
        - --bind=0.0.0.0:8000
        - --threads=8
        - --graceful-timeout=5
        - --access-logfile=-
        - cellar:app
        env:
        - name: PGHOST
          value: postgres
        - name: PGUSER
          value: brewer
        - name: PGDATABASE
          value: postgres
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              name: db-login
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
  name: cellar
spec:
  selector:
    app: cellar
  ports:
  - port: 8000
    targetPort: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  replicas: 1
  selector:
    matchLabels:
      app: dashboard
  template:
    metadata:
      labels:
        app: dashboard
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: dashboard
        image: localhost/brewery/app:1.0
        command:
        - python
        - /app/dashboard.py
        env:
        - name: PGHOST
          value: postgres
        - name: PGUSER
          value: brewer
        - name: PGDATABASE
          value: postgres
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              name: db-login
              key: password
        - name: POOL_SIZE
          value: '2'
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
apiVersion: batch/v1
kind: CronJob
metadata:
  name: migrate
spec:
  schedule: 0 3 1 6 *
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 5
          containers:
          - name: migrate
            image: localhost/field-j/postgres:17
            env:
            - name: PGHOST
              value: postgres
            - name: PGUSER
              value: brewer
            - name: PGDATABASE
              value: postgres
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: db-login
                  key: password
            - name: PGAPPNAME
              value: migrate
            command:
            - psql
            - -e
            - -c
            - ALTER TABLE batches ADD COLUMN IF NOT EXISTS ibu int
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: stocktake
spec:
  schedule: 0 3 1 6 *
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 5
          containers:
          - name: stocktake
            image: localhost/field-j/postgres:17
            env:
            - name: PGHOST
              value: postgres
            - name: PGUSER
              value: brewer
            - name: PGDATABASE
              value: postgres
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: db-login
                  key: password
            - name: PGAPPNAME
              value: stocktake
            command:
            - sh
            - -c
            - (echo 'BEGIN; LOCK TABLE batches; SELECT count(*) FROM batches;'; sleep 7200; echo 'COMMIT;') | psql -e
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: taproom-conf
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    error_log stderr warn;
    events {}
    http {
      access_log /dev/stdout;
      client_body_temp_path /tmp/client_body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      include /etc/site/limits.conf;
      server {
        listen 8080;
        location = /healthz { return 200; }
        location / {
          proxy_pass http://cellar:8000;
          proxy_connect_timeout 2s;
          proxy_read_timeout 3s;
        }
      }
    }
  limits.conf: |
    client_max_body_size 1m;
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: taproom
spec:
  replicas: 1
  selector:
    matchLabels:
      app: taproom
  template:
    metadata:
      labels:
        app: taproom
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: taproom
        image: localhost/field-j/nginx:1
        command:
        - /usr/sbin/nginx
        - -e
        - stderr
        - -c
        - /etc/site/nginx.conf
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: conf
          mountPath: /etc/site
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: conf
        configMap:
          name: taproom-conf
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: taproom
spec:
  selector:
    app: taproom
  ports:
  - port: 8080
    targetPort: 8080
