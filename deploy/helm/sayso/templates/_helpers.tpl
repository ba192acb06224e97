{{- define "sayso.name" -}}
{{- contains "sayso" .Release.Name | ternary .Release.Name (printf "%s-sayso" .Release.Name) -}}
{{- end }}

{{- define "sayso.selector" -}}
app.kubernetes.io/name: sayso
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sayso.metadata" -}}
name: {{ include "sayso.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sayso.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
