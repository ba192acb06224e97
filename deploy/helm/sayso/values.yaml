image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: the text of sayso.toml, as in --set-file config=sayso.toml. It goes into a ConfigMap, so
# it must hold no secret. It must listen on 0.0.0.0:8470 or [::]:8470, and use PostgreSQL.
config: ""

# Required: a Secret of yours. Each key becomes a file beside sayso.toml, for { file = "KEY" }.
existingSecret: ""

# More files to put beside sayso.toml, such as tools' schemas: name to text.
files: {}

replicas: 2

log:
  level: info
  format: json

service:
  type: ClusterIP
  port: 8470

# More variables, such as HTTPS_PROXY, in the form that a container takes.
env: []
resources: {}

# For a workload identity. sayso itself never calls the Kubernetes API.
serviceAccountName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
