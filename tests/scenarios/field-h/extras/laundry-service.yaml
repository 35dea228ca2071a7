apiVersion: v1
kind: Service
metadata:
  name: laundry
spec:
  selector:
    app: edge
  ports:
  - name: http
    port: 80
    targetPort: http
