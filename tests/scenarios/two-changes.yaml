version: 1
name: two-changes
description: Two changes land together, and the likelier one is innocent
app: shop
inject:
  - kubectl set env deploy/checkout PAYMENT_TIMEOUT_MS=2
  - kubectl set resources deploy/payment --limits=cpu=250m
  - kubectl rollout status deploy/checkout
  - kubectl rollout status deploy/payment
culprits: [checkout]
