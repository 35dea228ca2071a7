apiVersion: v1
kind: Service
metadata: {name: bookings}
spec: {selector: {app: booking}, ports: [{port: 5050, targetPort: 5050}]}
