# A clinic's appointments: reception calls bookings and leaflets, and bookings logs in to patientdb.
# The programs log plain lines with a time and a level.
apiVersion: v1
kind: ConfigMap
metadata: {name: clinic-programs}
data:
  web.py: |
    import http.server, logging, sys
    logging.basicConfig(stream=sys.stdout, level="INFO", format="%(asctime)s %(levelname)-5s [%(name)s] %(message)s")
    def serve(log, port, routes):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                status = 200 if self.path == "/status" else routes.get(self.path, lambda: 404)()
                self.send_response(status)
                self.end_headers()
            def log_message(self, *_): pass
        server = http.server.ThreadingHTTPServer(("", port), Handler)
        log.info("Serving on port %d", port)
        server.serve_forever()
  reception.py: |
    import logging, os, urllib.request, web
    log = logging.getLogger("reception")
    urls = [os.environ["BOOKINGS_URL"] + "/slots", os.environ["LEAFLETS_URL"] + "/hours.txt"]
    def appointments():
        for url in urls:
            try:
                urllib.request.urlopen(url, timeout=2).close()
            except OSError as error:
                log.error("GET %s failed: %s", url, error)
                return 502
        return 200
    web.serve(log, 3000, {"/appointments": appointments})
  bookings.py: |
    import configparser, logging, os, socket, web
    log = logging.getLogger("bookings")
    conf = configparser.ConfigParser()
    conf.read_file(open("/etc/bookings/bookings.ini"))
    db = conf["database"]
    def slots():
        try:
            with socket.create_connection((db["host"], db.getint("port")), 1) as link:
                link.sendall(f"{db['user']} {os.environ['DB_PASSWORD']} {db['name']}\n".encode())
                reply = link.makefile().readline().strip()
        except OSError as error:
            reply = str(error)
        if reply == "READY":
            return 200
        log.error('connection to server at "%s", port %s failed: %s', db["host"], db["port"], reply)
        return 500
    web.serve(log, 5050, {"/slots": slots})
  patientdb.py: |
    import os, socketserver, time
    def log(text): print(time.strftime("%F %T UTC"), "[1]", text, flush=True)
    buffers = b"\1" * (48 << 20)
    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            if not (words := self.rfile.readline().decode().split()):
                return
            user, password, name = words
            reply = "READY"
            if (user, password) != (os.environ["DB_USER"], os.environ["DB_PASSWORD"]):
                log(reply := f'FATAL:  password authentication failed for user "{user}"')
            elif name != os.environ["DB_NAME"]:
                log(reply := f'FATAL:  database "{name}" does not exist')
            self.wfile.write(reply.encode() + b"\n")
    socketserver.ThreadingTCPServer.allow_reuse_address = True
    server = socketserver.ThreadingTCPServer(("", 5432), Session)
    log("LOG:  database system is ready to accept connections on port 5432")
    server.serve_forever()
---
apiVersion: v1
kind: ConfigMap
metadata: {name: reception-env}
data: {BOOKINGS_URL: "http://bookings:5050", LEAFLETS_URL: "http://leaflets", CLINIC_NAME: Elm Street}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: bookings-ini}
data:
  bookings.ini: |
    [database]
    host = patientdb
    port = 5432
    user = clinic
    name = appointments

    [slots]
    minutes = 15
---
apiVersion: v1
kind: ConfigMap
metadata: {name: leaflets-pages}
data: {hours.txt: "Monday to Friday, 8 to 17\n"}
---
apiVersion: v1
kind: Secret
metadata: {name: patientdb-login}
stringData: {password: example-password-one}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reception, labels: {app: reception}}
spec:
  selector: {matchLabels: {app: reception}}
  template:
    metadata: {labels: {app: reception, tier: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: reception
          image: python:3.12-slim
          command: [python, /app/reception.py]
          envFrom: [{configMapRef: {name: reception-env}}]
          ports: [{containerPort: 3000}]
          readinessProbe: {httpGet: {path: /status, port: 3000}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: clinic-programs}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bookings, labels: {app: bookings}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: bookings}}
  template:
    metadata: {labels: {app: bookings, tier: api}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: wait-for-db
          image: busybox:1.36
          command: [sh, -c, 'until echo | timeout 2 nc patientdb 5432; do echo "waiting for the database"; sleep 1; done']
      containers:
        - name: bookings
          image: python:3.12-slim
          command: [python, /app/bookings.py]
          env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: patientdb-login, key: password}}}]
          ports: [{containerPort: 5050}]
          readinessProbe: {httpGet: {path: /status, port: 5050}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: app, mountPath: /app}, {name: ini, mountPath: /etc/bookings}]
      volumes: [{name: app, configMap: {name: clinic-programs}}, {name: ini, configMap: {name: bookings-ini}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: patientdb, labels: {app: patientdb}}
spec:
  serviceName: patientdb
  selector: {matchLabels: {app: patientdb}}
  template:
    metadata: {labels: {app: patientdb, tier: data}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: db
          image: python:3.12-slim
          command: [python, /app/patientdb.py]
          env:
            - {name: DB_USER, value: clinic}
            - {name: DB_NAME, value: appointments}
            - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: patientdb-login, key: password}}}
          ports: [{containerPort: 5432}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}
          resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 128Mi}}
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: clinic-programs}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: leaflets, labels: {app: leaflets}}
spec:
  replicas: 2
  selector: {matchLabels: {app: leaflets}}
  template:
    metadata: {labels: {app: leaflets, tier: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: httpd
          image: busybox:1.36
          command: [httpd, -f, -p, "8088", -h, /www]
          ports: [{containerPort: 8088}]
          readinessProbe: {tcpSocket: {port: 8088}, periodSeconds: 2}
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 32Mi}}
          volumeMounts: [{name: pages, mountPath: /www}]
      volumes: [{name: pages, configMap: {name: leaflets-pages}}]
---
apiVersion: v1
kind: Service
metadata: {name: reception}
spec: {selector: {app: reception}, ports: [{port: 80, targetPort: 3000}]}
---
apiVersion: v1
kind: Service
metadata: {name: bookings}
spec: {selector: {app: bookings}, ports: [{port: 5050, targetPort: 5050}]}
---
apiVersion: v1
kind: Service
metadata: {name: patientdb}
spec: {selector: {app: patientdb}, ports: [{port: 5432, targetPort: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: leaflets}
spec: {selector: {app: leaflets}, ports: [{port: 80, targetPort: 8088}]}
