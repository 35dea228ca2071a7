# A lending library: a front desk, a ledger with an identity, a roster that reads the API, and an agent on each node.
apiVersion: v1
kind: ConfigMap
metadata: {name: desk-site}
data:
  branch.name: Eastgate
  httpd.conf: |
    I:index.html
---
apiVersion: v1
kind: Secret
metadata: {name: ledger-signing}
stringData: {signing-key: not-a-real-key}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: roster-reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-branches}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: roster-reads-branches}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-branches}
subjects: [{kind: ServiceAccount, name: roster-reader}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: front-desk}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {part: front-desk}}
  template:
    metadata: {labels: {part: front-desk}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.36
          command: [sh, -ec]
          args:
            - |
              mkdir -p /var/cache/desk
              echo "$BRANCH" > /var/cache/desk/index.html
              cat /etc/desk/httpd.conf > /var/cache/desk/httpd.conf
              exec httpd -f -p 7310 -h /var/cache/desk -c /var/cache/desk/httpd.conf
          env:
            - {name: BRANCH, valueFrom: {configMapKeyRef: {name: desk-site, key: branch.name}}}
          ports: [{name: web, containerPort: 7310}]
          readinessProbe: {httpGet: {path: /, port: web}, periodSeconds: 2}
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 48Mi}}
          volumeMounts: [{name: site, mountPath: /etc/desk/httpd.conf, subPath: httpd.conf}]
      volumes: [{name: site, configMap: {name: desk-site}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: loan-ledger}
spec:
  serviceName: loan-ledger
  selector: {matchLabels: {part: loan-ledger}}
  template:
    metadata: {labels: {part: loan-ledger}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: ledgerd
          image: busybox:1.36
          command: [sh, -ec, "echo replaying the journal; sleep 4; echo ok > /srv/index.html; exec httpd -f -p 7320 -h /srv"]
          env:
            - {name: SIGNING_KEY, valueFrom: {secretKeyRef: {name: ledger-signing, key: signing-key}}}
          ports: [{name: ledger, containerPort: 7320}]
          readinessProbe: {tcpSocket: {port: ledger}, periodSeconds: 2}
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 48Mi}}
          volumeMounts: [{name: scratch, mountPath: /srv}]
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shelf-scanner}
spec:
  selector: {matchLabels: {part: shelf-scanner}}
  template:
    metadata: {labels: {part: shelf-scanner}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: scanner
          image: busybox:1.36
          command: [sh, -ec, "mkdir -p /tmp/www; echo ok > /tmp/www/alive; exec httpd -f -p 7330 -h /tmp/www"]
          ports: [{name: status, containerPort: 7330}]
          livenessProbe: {httpGet: {path: /alive, port: status}, periodSeconds: 2, timeoutSeconds: 3, failureThreshold: 2}
          resources: {requests: {cpu: 5m, memory: 8Mi}, limits: {memory: 48Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: roster}
spec:
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {part: roster}}
  template:
    metadata: {labels: {part: roster}}
    spec:
      serviceAccountName: roster-reader
      terminationGracePeriodSeconds: 1
      containers:
        - name: roster
          image: python:3.12-slim
          command: [python, -uc]
          args:
            - |
              import http.server, json, os, pathlib, ssl, urllib.error, urllib.request
              account = pathlib.Path("/var/run/secrets/kubernetes.io/serviceaccount")
              api = "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format(**os.environ)
              url = f"{api}/api/v1/namespaces/{(account / 'namespace').read_text()}/configmaps"
              trust = ssl.create_default_context(cafile=account / "ca.crt")
              class Handler(http.server.BaseHTTPRequestHandler):
                  def do_GET(self):
                      ask = urllib.request.Request(url, headers={"Authorization": "Bearer " + (account / "token").read_text()})
                      try:
                          status = urllib.request.urlopen(ask, context=trust).status
                      except urllib.error.HTTPError as error:
                          status = 500
                          print("ERROR cannot load branches:", json.load(error)["message"])
                      self.send_response(status)
                      self.end_headers()
                  def log_message(self, *_): pass
              http.server.ThreadingHTTPServer(("", 7340), Handler).serve_forever()
          ports: [{name: api, containerPort: 7340}]
          readinessProbe: {tcpSocket: {port: api}, periodSeconds: 2}
          resources: {requests: {cpu: 5m, memory: 24Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: front-desk}
spec: {selector: {part: front-desk}, ports: [{port: 80, targetPort: web}]}
---
apiVersion: v1
kind: Service
metadata: {name: loan-ledger}
spec: {selector: {part: loan-ledger}, ports: [{port: 80, targetPort: ledger}]}
---
apiVersion: v1
kind: Service
metadata: {name: shelf-scanner}
spec: {selector: {part: shelf-scanner}, ports: [{port: 80, targetPort: status}]}
---
apiVersion: v1
kind: Service
metadata: {name: roster}
spec: {selector: {part: roster}, ports: [{port: 80, targetPort: api}]}
