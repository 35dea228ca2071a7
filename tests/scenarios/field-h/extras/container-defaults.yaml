apiVersion: v1
kind: LimitRange
metadata:
  name: container-defaults
spec:
  limits:
  - type: Container
    default:
      memory: 12Mi
    defaultRequest:
      memory: 12Mi
