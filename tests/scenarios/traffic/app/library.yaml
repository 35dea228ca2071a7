# A lending library: doorway (a proxy) → loans → shelf (headless, with a token) and fines (silent, behind a sidecar).
apiVersion: v1
kind: ConfigMap
metadata: {name: programs}
data:
  web.py: |
    import http.client, http.server, time

    def fetch(host, port, path, **headers):
        connection = http.client.HTTPConnection(host, int(port), timeout=1)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    def say(form, line):
        print(time.strftime(form), line, flush=True)

    def serve(port, answer, bind=""):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if self.path == "/-/up" else answer(self))
                self.send_header("Content-Length", "0")
                self.end_headers()
            def log_message(self, *_):
                pass
        http.server.ThreadingHTTPServer((bind, int(port)), Handler).serve_forever()
  doorway.py: |
    import re, socket, web
    conf = open("/etc/nginx/nginx.conf").read()
    host, port = re.search(r"server\s+([\w.-]+):(\d+)", conf).groups()
    def answer(request):
        try:
            return web.fetch(host, port, request.path)
        except socket.gaierror:
            problem = f"{host} could not be resolved (3: Host not found)"
        except TimeoutError:
            problem = "upstream timed out (110: Connection timed out) while connecting to upstream"
        except OSError:
            problem = "connect() failed (111: Connection refused) while connecting to upstream"
        if "upstream" in problem:
            problem += f', upstream: "http://{socket.gethostbyname(host)}:{port}{request.path}"'
        web.say("%Y/%m/%d %H:%M:%S", f"[error] 7#7: *1 {problem}")
        return 502
    web.serve(re.search(r"listen\s+(\d+)", conf)[1], answer)
  loans.py: |
    import os, socket, urllib.parse, web
    settings = dict(line.strip().split("=", 1) for line in open("/config/application.properties") if "=" in line)
    fines = urllib.parse.urlsplit(os.environ["PENALTY_ENDPOINT"])
    def fail(line):
        web.say("%Y-%m-%dT%H:%M:%SZ", f"ERROR 1 --- [exec-4] o.l.loans.LoanController : {line}")
        return 500
    def answer(request):
        for host, port in ((settings["stock.host"], settings["stock.port"]), (fines.hostname, fines.port or 80)):
            try:
                status = web.fetch(host, port, "/v2/items", Authorization=os.environ["STOCK_TOKEN"])
            except socket.gaierror:
                return fail(f"java.net.UnknownHostException: {host}")
            except TimeoutError:
                return fail("java.net.SocketTimeoutException: Connect timed out")
            except OSError:
                return fail("java.net.ConnectException: Connection refused")
            if status != 200:
                return fail(f"feign.FeignException: [{status}] during [GET] to [http://{host}:{port}/v2/items]")
        return 200
    web.serve(9310, answer)
  shelf.py: |
    import os, web
    def answer(request):
        if request.headers["Authorization"] == os.environ["ACCEPTED_TOKEN"]:
            return 200
        web.say("ts=%Y-%m-%dT%H:%M:%SZ", 'level=warn msg="request rejected" reason="invalid token"')
        return 401
    web.serve(7400, answer)
  fines.py: |
    import web
    web.serve(5151, lambda request: 200, "localhost")
  relay.py: |
    import sys, web
    flags = dict(each[2:].split("=") for each in sys.argv[1:])
    def answer(request):
        try:
            return web.fetch(*flags["upstream"].split(":"), request.path)
        except OSError:
            return 503
    web.serve(flags["listen"], answer)
---
apiVersion: v1
kind: ConfigMap
metadata: {name: doorway-conf}
data:
  nginx.conf: |
    upstream lending {
      server loans-api:8200;
    }
    server {
      listen 8088;
      location / { proxy_pass http://lending; }
    }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: loans-properties}
data:
  application.properties: |
    stock.host=shelf-0.shelf-peers
    stock.port=7400
    loan.days=21
---
apiVersion: v1
kind: ConfigMap
metadata: {name: loans-env}
data: {PENALTY_ENDPOINT: "http://fines:6100", BRANCH: central}
---
apiVersion: v1
kind: Secret
metadata: {name: shelf-access}
stringData: {token: first-example-value}
---
apiVersion: v1
kind: Service
metadata: {name: doorway}
spec:
  selector: {part-of: library, role: doorway}
  ports: [{name: web, port: 80, targetPort: web}]
---
apiVersion: v1
kind: Service
metadata: {name: loans-api}
spec:
  selector: {part-of: library, role: loans, track: stable}
  ports: [{name: rest, port: 8200, targetPort: rest}]
---
apiVersion: v1
kind: Service
metadata: {name: shelf-peers}
spec:
  clusterIP: None
  selector: {part-of: library, role: shelf}
  ports: [{name: stock, port: 7400}]
---
apiVersion: v1
kind: Service
metadata: {name: fines}
spec:
  selector: {part-of: library, role: fines}
  ports: [{name: relay, port: 6100, targetPort: 15080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: doorway}
spec:
  selector:
    matchLabels: {part-of: library, role: doorway}
  template:
    metadata:
      labels: {part-of: library, role: doorway}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: doorway
          image: python:3.12-slim
          command: [python, -S, /app/doorway.py]
          readinessProbe:
            httpGet: {path: /-/up, port: 8088}
            periodSeconds: 2
            timeoutSeconds: 3
          ports: [{name: web, containerPort: 8088}]
          volumeMounts: [{name: app, mountPath: /app}, {name: conf, mountPath: /etc/nginx}]
      volumes:
        - {name: app, configMap: {name: programs}}
        - {name: conf, configMap: {name: doorway-conf}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: loans}
spec:
  selector:
    matchLabels: {part-of: library, role: loans}
  template:
    metadata:
      labels: {part-of: library, role: loans, track: stable}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: loans
          image: python:3.12-slim
          command: [python, -S, /app/loans.py]
          readinessProbe:
            httpGet: {path: /-/up, port: 9310}
            periodSeconds: 2
            timeoutSeconds: 3
          ports: [{name: rest, containerPort: 9310}]
          envFrom: [{configMapRef: {name: loans-env}}]
          env:
            - {name: STOCK_TOKEN, valueFrom: {secretKeyRef: {name: shelf-access, key: token}}}
          volumeMounts: [{name: app, mountPath: /app}, {name: conf, mountPath: /config}]
      volumes:
        - {name: app, configMap: {name: programs}}
        - {name: conf, configMap: {name: loans-properties}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shelf}
spec:
  serviceName: shelf-peers
  selector:
    matchLabels: {part-of: library, role: shelf}
  template:
    metadata:
      labels: {part-of: library, role: shelf}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: shelf
          image: python:3.12-slim
          command: [python, -S, /app/shelf.py]
          readinessProbe:
            httpGet: {path: /-/up, port: 7400}
            periodSeconds: 2
            timeoutSeconds: 3
          ports: [{containerPort: 7400}]
          env:
            - {name: ACCEPTED_TOKEN, valueFrom: {secretKeyRef: {name: shelf-access, key: token}}}
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: programs}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fines}
spec:
  selector:
    matchLabels: {part-of: library, role: fines}
  template:
    metadata:
      labels: {part-of: library, role: fines}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: relay
          image: python:3.12-slim
          command: [python, -S, /app/relay.py]
          readinessProbe:
            httpGet: {path: /-/up, port: 15080}
            periodSeconds: 2
            timeoutSeconds: 3
          args: [--listen=15080, "--upstream=127.0.0.1:5151"]
          ports: [{containerPort: 15080}]
          volumeMounts: [{name: app, mountPath: /app}]
        - name: fines
          image: python:3.12-slim
          command: [python, -S, /app/fines.py]
          ports: [{containerPort: 5151}]
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: programs}}]
