{{- $config := required "set config, as in --set-file config=sayso.toml" .Values.config }}
{{- if not (regexMatch `(?m)^\x{FEFF}?\s*listen\s*=\s*["'](0\.0\.0\.0|\[::\]):8470["']` $config) }}
  {{- fail `config needs listen = "0.0.0.0:8470"` }}
{{- end }}
{{- /* Only secrets with a known prefix can be recognised. */}}
{{- if regexMatch `["'](whsec_|whsk_|xoxb-|xapp-|sayso_[0-9a-f]{48}|\w+://[^/\s"':]+:[^/\s"']+@)` $config }}
  {{- fail `config holds a secret; move it to existingSecret, and write { file = "KEY" }` }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sayso.metadata" . | nindent 2 }}
data:
  {{- merge (dict "sayso.toml" $config) .Values.files | toYaml | nindent 2 }}
