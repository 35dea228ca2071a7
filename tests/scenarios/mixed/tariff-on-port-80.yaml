apiVersion: v1
kind: Service
metadata: {name: hbr-tariff}
spec:
  selector: {app.kubernetes.io/name: harbour, app.kubernetes.io/component: tariff}
  ports: [{name: http, port: 80, targetPort: http}]
