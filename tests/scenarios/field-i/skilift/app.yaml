apiVersion: v1
kind: ConfigMap
metadata:
  name: lift-env
data:
  STORE_HOST: valkey
  QUEUE_NAME: scans
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gate
  template:
    metadata:
      labels:
        app: gate
    spec:
      containers:
      - name: gate
        image: localhost/skilift/lift:1.0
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
        - lift:app
        envFrom:
        - configMapRef:
            name: lift-env
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8000
---
apiVersion: v1
kind: Service
metadata:
  name: gate
spec:
  selector:
    app: gate
  ports:
  - port: 8000
    targetPort: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      containers:
      - name: worker
        image: localhost/skilift/lift:1.0
        command:
        - python
        - /app/lift.py
        envFrom:
        - configMapRef:
            name: lift-env
  strategy:
    type: Recreate
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: valkey-data
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: valkey
spec:
  replicas: 1
  selector:
    matchLabels:
      app: valkey
      role: primary
  template:
    metadata:
      labels:
        app: valkey
        role: primary
    spec:
      containers:
      - name: valkey
        image: localhost/skilift/valkey:9.1
        command:
        - valkey-server
        - --dir
        - /data
        - --appendonly
        - 'yes'
        - --protected-mode
        - 'no'
        - --maxmemory
        - 24mb
        - --maxmemory-policy
        - noeviction
        readinessProbe:
          tcpSocket:
            port: 6379
        volumeMounts:
        - name: data
          mountPath: /data
      volumes:
      - name: data
        persistentVolumeClaim:
          claimName: valkey-data
  serviceName: valkey
---
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  selector:
    app: valkey
    role: primary
  ports:
  - port: 6379
    targetPort: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: valkey-replica
spec:
  replicas: 1
  selector:
    matchLabels:
      app: valkey
      role: replica
  template:
    metadata:
      labels:
        app: valkey
        role: replica
    spec:
      containers:
      - name: valkey-replica
        image: localhost/skilift/valkey:9.1
        command:
        - valkey-server
        - --dir
        - /tmp
        - --protected-mode
        - 'no'
        - --replicaof
        - valkey
        - '6379'
        readinessProbe:
          tcpSocket:
            port: 6379
