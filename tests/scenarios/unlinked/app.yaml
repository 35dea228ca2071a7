# front calls stock, which a variable names, and rates, whose address it takes from the variables of Kubernetes itself.
apiVersion: v1
kind: ConfigMap
metadata: {name: programs}
data:
  serve.py: |
    import http.server, os, sys, urllib.request

    def urls():
        if "STOCK_URL" in os.environ:
            yield os.environ["STOCK_URL"]
            yield "http://{RATES_SERVICE_HOST}:{RATES_SERVICE_PORT}/".format(**os.environ)

    def status():
        try:
            for url in urls():
                urllib.request.urlopen(url, timeout=1).close()
        except OSError as error:
            print("ERROR request failed:", error, file=sys.stderr, flush=True)
            return 502
        return 200 if os.environ.get("UNIT", "metric") == "metric" else 500

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/up" else status())
            self.send_header("Content-Length", "0")
            self.end_headers()
        def log_message(self, *_):
            pass

    http.server.ThreadingHTTPServer(("", int(os.environ.get("LISTEN", 8000))), Handler).serve_forever()
---
apiVersion: v1
kind: Service
metadata: {name: rates}
spec:
  selector: {app: rates}
  ports: [{port: 80, targetPort: 8000}]
---
apiVersion: v1
kind: Service
metadata: {name: stock}
spec:
  selector: {app: stock}
  ports: [{port: 80, targetPort: 8000}]
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
  selector: {app: front}
  ports: [{port: 80, targetPort: 8000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rates}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: rates}
  template:
    metadata:
      labels: {app: rates}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: python:3.12-slim
          command: [python, /app/serve.py]
          ports: [{containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /up, port: 8000}
            periodSeconds: 2
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: programs}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stock}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: stock}
  template:
    metadata:
      labels: {app: stock}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: python:3.12-slim
          command: [python, /app/serve.py]
          ports: [{containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /up, port: 8000}
            periodSeconds: 2
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: programs}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: front}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: front}
  template:
    metadata:
      labels: {app: front}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: python:3.12-slim
          command: [python, /app/serve.py]
          env: [{name: STOCK_URL, value: "http://stock"}]
          ports: [{containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /up, port: 8000}
            periodSeconds: 2
          volumeMounts: [{name: app, mountPath: /app}]
      volumes: [{name: app, configMap: {name: programs}}]
