apiVersion: v1
kind: Secret
metadata:
  name: signing
stringData:
  key: winter-rye-1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shelf-map
data:
  shelves.json: '{"a-m": "shelf-0.shelf:7000", "n-z": "shelf-1.shelf:7000"}'
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: finder
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-shelf-map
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
  name: finder
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: read-shelf-map
subjects:
- kind: ServiceAccount
  name: finder
---
apiVersion: v1
kind: Service
metadata:
  name: shelf
spec:
  selector:
    app: shelf
  ports:
  - port: 7000
    targetPort: 7000
  clusterIP: None
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shelf
spec:
  replicas: 2
  selector:
    matchLabels:
      app: shelf
  serviceName: shelf
  template:
    metadata:
      labels:
        app: shelf
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: shelf
        image: localhost/seedbank/app:1.0
        command:
        - python
        - /app/shelf.py
        env:
        - name: SIGNING_KEY
          valueFrom:
            secretKeyRef:
              name: signing
              key: key
        ports:
        - containerPort: 7000
        readinessProbe:
          tcpSocket:
            port: 7000
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: scratch
          mountPath: /scratch
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: scratch
        emptyDir:
          medium: Memory
          sizeLimit: 8Mi
      - name: tmp
        emptyDir: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: finder
spec:
  replicas: 1
  selector:
    matchLabels:
      app: finder
  template:
    metadata:
      labels:
        app: finder
    spec:
      securityContext:
        runAsUser: 999
        runAsGroup: 999
      containers:
      - name: finder
        image: localhost/seedbank/app:1.0
        command:
        - gunicorn
        - --chdir=/app
        - --bind=0.0.0.0:8000
        - --threads=8
        - --graceful-timeout=5
        - --access-logfile=-
        - finder:app
        env:
        - name: SIGNING_KEY
          valueFrom:
            secretKeyRef:
              name: signing
              key: key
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
      serviceAccountName: finder
      volumes:
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: finder
spec:
  selector:
    app: finder
  ports:
  - port: 8000
    targetPort: 8000
