apiVersion: v1
kind: LimitRange
metadata: {name: house-defaults}
spec:
  limits: [{type: Container, default: {memory: 9Mi}}]
