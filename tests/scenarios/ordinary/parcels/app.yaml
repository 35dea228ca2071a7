# Parcel tracking: track-api calls eta, which reads scanlog with a token. A notifier runs beside them.
# The programs log logfmt, and track-api writes an access log that its sidecar prints.
apiVersion: v1
kind: ConfigMap
metadata: {name: parcels-src}
data:
  kit.py: |
    import http.server, json, time, urllib.request
    def log(level, msg, **fields):
        rest = "".join(f" {key}={json.dumps(str(value))}" for key, value in fields.items())
        print(f'ts={time.strftime("%FT%TZ")} level={level} msg="{msg}"{rest}', flush=True)
    def call(url, **headers):
        try:
            urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=2).close()
            return 200
        except (OSError, ValueError) as error:
            log("error", "upstream call failed", url=url, err=error)
            return 503
    def serve(port, path, answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(answer(self) if self.path == path else 200 if self.path == "/ping" else 404)
                self.end_headers()
            def log_message(self, *_): pass
        server = http.server.ThreadingHTTPServer(("", port), Handler)
        log("info", "listening", addr=f":{port}")
        server.serve_forever()
  track.py: |
    import kit, os
    def track(request):
        status = kit.call(f"http://{os.environ['ETA_HOST']}:{os.environ['ETA_PORT']}/estimate")
        with open("/var/log/track/access.log", "a") as access:
            print(f"method=GET path={request.path} status={status}", file=access)
        return status
    kit.serve(9100, "/track", track)
  eta.py: |
    import kit, os
    url, token, speed = os.environ["SCANLOG_URL"], os.environ["SCANLOG_TOKEN"], int(os.environ["VAN_SPEED_KMH"])
    kit.serve(int(os.environ.get("PORT", 9200)), "/estimate", lambda _: kit.call(url + "/scans", Authorization=token))
  scanlog.py: |
    import kit, os
    def scans(request):
        if request.headers["Authorization"] == os.environ["API_TOKEN"]:
            return 200
        kit.log("warn", "invalid token", peer=request.client_address[0])
        return 401
    kit.serve(9300, "/scans", scans)
---
apiVersion: v1
kind: ConfigMap
metadata: {name: eta-settings}
data: {SCANLOG_URL: "http://scanlog-0.scanlog:9300", VAN_SPEED_KMH: "45"}
---
apiVersion: v1
kind: Secret
metadata: {name: scanlog-token}
stringData: {token: example-token-one}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: track-api}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: track-api}}
  template:
    metadata: {labels: {app.kubernetes.io/name: track-api, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: python:3.12-slim
          command: [python, /src/track.py]
          env: [{name: ETA_HOST, value: eta}, {name: ETA_PORT, value: "7200"}]
          ports: [{name: web, containerPort: 9100}]
          readinessProbe: {httpGet: {path: /ping, port: web}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: src, mountPath: /src}, {name: logs, mountPath: /var/log/track}]
        - name: log-tail
          image: busybox:1.36
          command: [sh, -c, touch /logs/access.log && exec tail -f /logs/access.log]
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 32Mi}}
          volumeMounts: [{name: logs, mountPath: /logs}]
      volumes: [{name: src, configMap: {name: parcels-src}}, {name: logs, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: eta}
spec:
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app.kubernetes.io/name: eta}}
  template:
    metadata: {labels: {app.kubernetes.io/name: eta, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: eta
          image: python:3.12-slim
          command: [python, /src/eta.py]
          envFrom: [{configMapRef: {name: eta-settings}}]
          env: [{name: SCANLOG_TOKEN, valueFrom: {secretKeyRef: {name: scanlog-token, key: token}}}]
          ports: [{name: web, containerPort: 9200}]
          readinessProbe: {httpGet: {path: /ping, port: web}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: src, mountPath: /src}]
      volumes: [{name: src, configMap: {name: parcels-src}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: scanlog}
spec:
  serviceName: scanlog
  selector: {matchLabels: {app.kubernetes.io/name: scanlog}}
  template:
    metadata: {labels: {app.kubernetes.io/name: scanlog, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: scanlog
          image: python:3.12-slim
          command: [python, /src/scanlog.py]
          env: [{name: API_TOKEN, valueFrom: {secretKeyRef: {name: scanlog-token, key: token}}}]
          ports: [{name: web, containerPort: 9300}]
          readinessProbe: {httpGet: {path: /ping, port: web}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 10m, memory: 24Mi}, limits: {memory: 80Mi}}
          volumeMounts: [{name: src, mountPath: /src}]
      volumes: [{name: src, configMap: {name: parcels-src}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notifier}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: notifier}}
  template:
    metadata: {labels: {app.kubernetes.io/name: notifier, app.kubernetes.io/part-of: parcels}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: notifier
          image: busybox:1.36
          command: [sh, -c, 'while true; do echo "level=info msg=\"outbox is empty\""; sleep 30; done']
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 32Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: track-api}
spec: {selector: {app.kubernetes.io/name: track-api}, ports: [{name: web, port: 8080, targetPort: web}]}
---
apiVersion: v1
kind: Service
metadata: {name: eta}
spec: {selector: {app.kubernetes.io/name: eta}, ports: [{name: web, port: 7200, targetPort: web}]}
---
apiVersion: v1
kind: Service
metadata: {name: scanlog}
spec: {clusterIP: None, selector: {app.kubernetes.io/name: scanlog}, ports: [{name: web, port: 9300}]}
