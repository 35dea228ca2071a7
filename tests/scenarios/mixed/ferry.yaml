# Ferry tickets: an edge that takes flags, a pricing service with a JSON config, and a cache with a password.
# The programs log JSON, and only when they must.
apiVersion: v1
kind: ConfigMap
metadata: {name: hbr-tariff-conf}
data:
  tariff.json: |
    {
      "store": {"host": "hbr-kv", "port": 6379},
      "preloadMegabytes": 2,
      "banner": "Winter timetable"
    }
---
apiVersion: v1
kind: Secret
metadata: {name: hbr-kv-auth}
stringData: {password: not-a-real-password}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hbr-gangway}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: gangway}}
  template:
    metadata: {labels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: gangway}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: python:3.12-slim
          command:
            - python
            - -uc
            - |
              import argparse, http.server, json, urllib.request
              cli = argparse.ArgumentParser("gangway", allow_abbrev=False)
              for flag in ("--listen", "--tariff-url", "--deadline-ms", "--log-level", "--region"):
                  cli.add_argument(flag)
              flags = cli.parse_args()
              class Edge(http.server.BaseHTTPRequestHandler):
                  def do_GET(self):
                      status = 200 if self.path in ("/-/ready", "/tickets") else 404
                      if self.path == "/tickets":
                          try:
                              urllib.request.urlopen(flags.tariff_url + "/quote", timeout=int(flags.deadline_ms) / 1000)
                          except OSError:
                              status = 502
                              print(json.dumps({"severity": "WARNING", "event": "no_quote", "status": status}))
                      self.send_response(status)
                      self.end_headers()
                  def log_message(self, *_): pass
              host, port = flags.listen.split(":")
              http.server.ThreadingHTTPServer((host, int(port)), Edge).serve_forever()
          args: ["--listen=0.0.0.0:8410", "--tariff-url=http://hbr-tariff:8000/v2", --deadline-ms=1400, --log-level=warn]
          ports: [{name: http, containerPort: 8410}]
          readinessProbe: {httpGet: {path: /-/ready, port: http}, periodSeconds: 1, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 64Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hbr-gangway}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/component: gangway}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hbr-tariff}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: tariff}}
  template:
    metadata: {labels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: tariff}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: python:3.12-slim
          command:
            - python
            - -uc
            - |
              import http.server, json, os, socket, time
              conf = json.load(open("/conf/tariff.json"))
              tables = b"x" * (conf["preloadMegabytes"] << 20)
              def quote():
                  time.sleep(0.05)
                  with socket.create_connection((conf["store"]["host"], conf["store"]["port"]), 1) as store:
                      replies = store.makefile()
                      for command in ("AUTH " + os.environ["KV_PASSWORD"], "SET last " + os.environ["CURRENCY"]):
                          store.sendall(command.encode() + b"\r\n")
                          if not (reply := replies.readline().strip()).startswith("+"):
                              raise RuntimeError(reply)
              class Api(http.server.BaseHTTPRequestHandler):
                  def do_GET(self):
                      status = 200 if self.path in ("/-/ready", "/v2/quote") else 404
                      try:
                          self.path == "/v2/quote" and quote()
                      except Exception as error:
                          status = 500
                          print(json.dumps({"severity": "ERROR", "event": "quote_failed", "exc": repr(error)}))
                      self.send_response(status)
                      self.end_headers()
                  def log_message(self, *_): pass
              http.server.ThreadingHTTPServer(("", 8420), Api).serve_forever()
          env:
            - {name: CURRENCY, value: NOK}
            - {name: KV_PASSWORD, valueFrom: {secretKeyRef: {name: hbr-kv-auth, key: password}}}
          ports: [{name: http, containerPort: 8420}]
          readinessProbe: {httpGet: {path: /-/ready, port: http}, periodSeconds: 1, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 64Mi}}
          volumeMounts: [{name: conf, mountPath: /conf}]
      volumes: [{name: conf, configMap: {name: hbr-tariff-conf}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hbr-kv}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: kv}}
  template:
    metadata: {labels: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: kv}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: valkey/valkey:9.1
          command: [valkey-server]
          args: [--requirepass, $(PASSWORD), --maxmemory, 32mb, --loglevel, warning, --save, ""]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: hbr-kv-auth, key: password}}}
          ports: [{name: resp, containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: resp}, periodSeconds: 1}
          resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 64Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: hbr-gangway}
spec:
  selector: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: gangway}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: hbr-tariff}
spec:
  selector: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: tariff}
  ports: [{name: http, port: 8000, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: hbr-kv}
spec:
  selector: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: kv}
  ports: [{name: resp, port: 6379, targetPort: resp}]
