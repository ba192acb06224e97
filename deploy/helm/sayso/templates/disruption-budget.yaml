apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sayso.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Otherwise a database outage, in which no pod is ready, would block every drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sayso.selector" . | nindent 6 }}
